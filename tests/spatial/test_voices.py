import esper
import numpy as np
import pytest
from kit.sounds import DELAY, RATE, add_ramp, add_steady, add_tone, emitter, endings, gains, heard_time, listener, run

from audio_ecs import AudioOccluder, AudioSource, Ducking, Transform, scene_from_data, scene_to_data
from audio_ecs.testing import clicks


@pytest.fixture
def audio(make_audio):
    audio = make_audio(max_voices=2)
    add_steady(audio, value=0.01, seconds=5)
    return audio


@pytest.mark.parametrize("as_components", [False, True])
@pytest.mark.parametrize(
    ("fields", "victim"),
    [
        ([{"volume": 0.1}, {"priority": 5}, {}], 1),
        ([{}, {"volume": 0.9}, {}], 1),
        ([{}, {}, {}], 0),
        ([{}, {}, {"volume": 0.5}], 2),
    ],
)
def test_the_victim_has_the_lowest_priority_then_is_the_quietest_then_the_oldest(audio, fields, victim, as_components):
    sounds = []
    for options in fields:
        if as_components:
            sounds.append(audio.sound(esper.create_entity(AudioSource("steady", pan=-1, spatial=False, **options))))
        else:
            sounds.append(audio.play("steady", pan=-1, **options))
        heard = audio.render(0.05)[-1, 0]
    assert [sound.virtual for sound in sounds] == [index == victim for index in range(3)]
    assert heard == pytest.approx(0.01 * sum(sound.volume for sound in sounds if sound is not sounds[victim]))
    assert (audio.stats.real_voices, audio.stats.virtual_voices, audio.stats.steals) == (2, 1, victim != 2)


def test_near_equals_do_not_flap(audio):
    listener()
    bodies = [esper.component_for_entity(emitter((0, 0, -10))[0], Transform) for _ in range(6)]
    random = np.random.default_rng(0)

    def jiggle(_):
        for body in bodies:
            body.position.z = random.uniform(-10.5, -9.5)

    run(audio, 2, jiggle)
    assert audio.stats.steals == 0


@pytest.mark.parametrize("pitch", [1, 1.37])
def test_a_stolen_sound_returns_where_it_would_have_been(make_audio, pitch):
    audio = make_audio(max_voices=1)
    add_ramp(audio, loop_start=0.5, loop_end=1.5)
    audio.clips.add("hush", np.zeros(2 * RATE), RATE)
    sound = audio.play("ramp", loop=True, pitch=pitch)
    audio.render(0.2)
    audio.play("hush", priority=200)
    assert not audio.render(1.9)[1000:].any()
    assert sound.playhead == pytest.approx(0.5 + (2.1 * pitch - 0.5) % 1, abs=1e-6)
    assert heard_time(audio.render(0.2)) == pytest.approx(0.5 + (2.3 * pitch - 0.5) % 1, abs=1e-3)


def test_an_out_of_range_sound_is_virtual_and_its_return_is_sample_exact(make_audio):
    def heard(away):
        esper.clear_database()
        audio = make_audio()
        add_tone(audio, 331, 0.77, rate=44_100)
        listener()
        body = esper.component_for_entity(emitter((0, 0, -1), "tone", pitch=1.1, fade_in=3)[0], Transform)
        audio.render(0.1)
        body.position.z = -1000 if away else -1
        audio.render(2)
        assert audio.stats.virtual_voices == away
        body.position.z = -1
        return audio.render(0.2)

    returned = heard(True)
    assert returned[1000:] == pytest.approx(heard(False)[1000:], abs=1e-5)
    assert clicks(returned[:1000]) == []


def test_a_virtual_one_shot_ends_on_time(audio):
    listener()
    sound = audio.play("steady", at=(0, 0, 900), pitch=2)
    assert endings(audio, 2.45) == []
    assert endings(audio, 0.1) == [(sound, "finished")]


def test_the_limit_can_be_changed_while_playing(audio):
    for _ in range(400):
        audio.play("steady", pan=-1, volume=0.1)
    for limit in (2, 400, 7):
        audio.max_voices = limit
        assert audio.render(0.05)[-1, 0] == pytest.approx(0.001 * limit, rel=1e-4)


def test_a_burst_of_ten_thousand_plays_loses_no_event(audio):
    add_steady(audio, "short", seconds=0.02)
    sounds = [audio.play("short") for _ in range(10_000)]
    assert sorted(sound.id for sound, _ in endings(audio)) == [sound.id for sound in sounds]
    assert audio.engine.pool.state.used == 0


def test_a_hundred_thousand_emitters(audio):
    listener()
    for index in range(100_000):
        emitter((2 + index, 0, 0))
    assert gains(audio, 0.05) == pytest.approx([0, 0.02 * (1 / 2 + 1 / 3)])
    assert (audio.stats.real_voices, audio.stats.virtual_voices) == (2, 99_998)


@pytest.mark.parametrize("raycast", [False, True])
def test_sounds_behind_a_wall_leave_their_voices_to_one_in_plain_view(make_audio, raycast):
    audio = make_audio(max_voices=8)
    add_steady(audio)
    listener()
    for _ in range(20):
        emitter((-2, 0, 0), volume=0.1)
    _, plain = emitter((40, 0, 0))
    wall = AudioOccluder((0.1, 9, 9), transmission=0)
    esper.create_entity(Transform((-1, 0, 0)), wall)
    if raycast:
        audio.acoustics.raycast = lambda _, end: wall.transmission if end.x < 0 else None
    assert audio.render(0.5)[DELAY:, 1] == pytest.approx(0.5 / 40)
    audio.mixer.bus("ui").volume = 0.5  # which chooses again between ticks
    assert not next(sound for sound in audio.sounds() if sound.source is plain).virtual
    wall.transmission = 1
    assert gains(audio, 1) == pytest.approx([8 * 0.1 / 2, 0], abs=1e-4)


def test_a_ducked_sound_counts_as_quiet(make_audio):
    audio = make_audio(max_voices=2)
    add_steady(audio)
    audio.mixer.bus("ambient").ducking = Ducking("voice", gain_db=-40, attack=0.01)
    audio.play("steady", loop=True, bus="voice", pan=-1, priority=255)
    audio.play("steady", loop=True, bus="ambient", pan=1)
    audio.play("steady", loop=True, volume=0.3, pan=1)
    assert gains(audio, 0.3)[1] == pytest.approx(0.3)


def test_a_change_of_pitch_moves_a_virtual_sound_as_it_does_a_real_one(make_audio):
    audio = make_audio(max_voices=1)
    add_steady(audio, seconds=4)
    real, virtual = (audio.play("steady", pitch=1.37, priority=priority) for priority in (200, 1))
    audio.render(0.2)
    real.pitch = virtual.pitch = 0.6
    audio.render(0.2)
    assert virtual.virtual and virtual.playhead == pytest.approx(real.playhead, abs=1e-6)


@pytest.mark.parametrize(("voices", "reload"), [(32, False), (32, True), (64, True)])
def test_sounds_that_await_a_ray_do_not_burst_through_a_wall(make_audio, voices, reload):
    audio = make_audio(max_voices=voices)
    add_steady(audio)
    listener()
    for number in range(100):
        emitter((-2 - number / 10, 0, 0), volume=0.1)
    audio.acoustics.raycast = lambda *_: 0
    if reload:
        audio.render(1)
        scene_from_data(scene_to_data(audio), audio)
    assert not audio.render(0.5).any()
