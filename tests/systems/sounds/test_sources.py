import math

import esper
import numpy as np
import pytest
from kit.sounds import (
    CENTRE,
    DELAY,
    RATE,
    add_ramp,
    add_steady,
    add_tone,
    emitter,
    endings,
    gains,
    heard_time,
    listener,
    near,
    reasons,
    run,
    spawn,
)

from audio_ecs import AudioSource, SoundEnded
from audio_ecs.testing import clicks, level_db, onsets, pitch_hz


def test_an_unpositioned_stereo_clip_passes_unchanged(audio):
    samples = np.random.default_rng(0).uniform(-0.89, 0.89, (5000, 2)).astype("f4")
    audio.clips.add("noise", samples, RATE)
    audio.play("noise")
    frames = audio.render(0.2)
    assert np.array_equal(frames[DELAY : DELAY + 5000], samples)
    assert not frames[DELAY + 5000 :].any()


def test_a_new_sound_starts_at_its_true_gain(audio):
    add_steady(audio)
    listener()
    emitter((4, 0, 0), volume=0.5)
    audio.mixer.bus("sfx").volume = 0.5
    assert audio.render(0.05)[DELAY:] == near(np.tile([0, 0.5 / 16], (2400 - DELAY, 1)))


@pytest.mark.parametrize("value", [-1, -0.5, 0, 0.3, 1])
def test_pan(audio, value):
    add_steady(audio)
    audio.play("steady", pan=value)
    angle = (value + 1) * math.pi / 4
    assert gains(audio) == near([math.cos(angle), math.sin(angle)])


@pytest.mark.parametrize("when", ["before", "during"])
def test_pitch(audio, when):
    add_tone(audio)
    _, source = spawn("tone", loop=True, pitch=2 if when == "before" else 1)
    audio.render(0.1)
    source.pitch = 2
    frames = audio.render(2)
    assert [pitch_hz(frames[2000:RATE]), pitch_hz(frames[RATE:])] == near([880, 880], 0.01)
    assert clicks(frames) == []


def test_pitch_zero_holds_the_sound_in_silence(audio):
    add_ramp(audio)
    sound = audio.play("ramp")
    audio.render(1)
    sound.pitch = 0
    assert not audio.render(1)[1000:].any()
    sound.pitch = 1
    assert heard_time(audio.render(0.5)) == near(1.5, 1e-4)


def test_the_playhead_follows_a_seek_and_agrees_with_the_samples(audio):
    times = np.arange(13 * RATE) / RATE
    audio.clips.add("long", np.column_stack([times, times]) / 20, RATE)
    sound = audio.play("long")
    audio.render(0.5)
    sound.seek(10)
    assert sound.playhead == near(10)
    frames = audio.render(2)
    assert sound.playhead == near(12)
    assert frames[-1, 0] * 20 == near(12 - (DELAY + 1) / RATE)
    assert clicks(frames) == []


def test_seeking_past_the_end_wraps_a_loop_and_finishes_anything_else(audio):
    add_ramp(audio)
    loop, once = audio.play("ramp", loop=True), audio.play("ramp")
    loop.seek(9)
    once.seek(9)
    assert endings(audio, 0.5) == [(once, "finished")]
    assert loop.playhead == near(1.5)


@pytest.mark.parametrize("action", ["pause", "stop", "steal", "mute", "seek", "restart", "unload", "change bus"])
def test_nothing_clicks_at_the_peak_of_a_low_tone(make_audio, action):
    audio = make_audio(max_voices=1)
    add_tone(audio, 100, amplitude=0.8)
    audio.clips.add("hush", np.zeros(RATE), RATE)
    sound = audio.play("tone", loop=True)
    before = audio.render(0.1025)
    {
        "pause": sound.pause,
        "stop": sound.stop,
        "steal": lambda: audio.play("hush", priority=255),
        "mute": lambda: setattr(audio.mixer.bus("sfx"), "muted", True),
        "seek": lambda: sound.seek(0.5075),
        "restart": sound.restart,
        "unload": lambda: audio.clips.unload("tone"),
        "change bus": lambda: setattr(sound, "bus", "ui"),
    }[action]()
    after = audio.render(0.1)
    assert clicks(np.vstack([before, after])[100:], 0.004) == []
    assert (level_db(after[-2400:]) > -20) == (action in ("seek", "restart", "change bus"))


def test_resume_keeps_the_position(audio):
    add_ramp(audio)
    _, source = spawn("ramp")
    frames = [audio.render(1)]
    source.paused = True
    frames.append(audio.render(1))
    source.paused = False
    frames.append(audio.render(0.5))
    assert not frames[1][1000:].any()
    assert heard_time(frames[2]) == near(1.5)
    assert clicks(np.vstack(frames)) == []


def test_a_volume_written_every_frame_has_no_steps(audio):
    add_steady(audio)
    _, source = spawn("steady", loop=True)
    audio.render(0.1)
    frames, _ = run(audio, 1, lambda time: setattr(source, "volume", 1 - time - 1 / 60))
    assert frames[DELAY:, 0] / (0.5 * CENTRE) == near(1 - np.arange(RATE - DELAY) / RATE, 1e-4)


def test_fade_in_and_fade_out(audio):
    add_steady(audio)
    _, source = spawn("steady", loop=True, fade_in=0.5, fade_out=0.25)
    rising = audio.render(1)[DELAY:, 0] / (0.5 * CENTRE)
    assert rising == near(np.minimum(np.arange(len(rising)) / 24_000, 1))
    source.playing = False
    frames, events = run(audio, 0.5)
    falling = frames[DELAY:, 0] / (0.5 * CENTRE)
    assert falling == near(np.maximum(1 - np.arange(len(falling)) / 12_000, 0))
    assert [event.reason for event in events] == ["stopped"]


def test_stop_at_once_overrides_the_fade_out_even_in_mid_fade(audio):
    add_steady(audio)
    sound = audio.play("steady", loop=True, fade_out=5)
    audio.render(0.1)
    sound.stop()
    assert gains(audio)[0] > 0.6
    sound.stop(0)
    assert not gains(audio, 0.02).any()


@pytest.mark.parametrize(("start", "end"), [(1, 0), (0, 1), (0.2, 0.6)])
@pytest.mark.parametrize("ticks_before", [0, 3])
def test_fade_to_a_volume(audio, start, end, ticks_before):
    add_steady(audio)
    sound = audio.play("steady", loop=True, volume=start)
    audio.render(ticks_before / 60)
    sound.fade_to(end, 0.5)
    heard = audio.render(1)[DELAY:, 0] / (0.5 * CENTRE)
    assert heard[400:] == near(np.interp(np.arange(400, len(heard)), [0, 24_000], [start, end]))
    assert sound.volume == end


def test_a_delay_counts_on_the_audio_clock_and_a_pause_holds_it(audio):
    add_steady(audio)
    sound = audio.play("steady", delay=0.5001)
    audio.render(0.2)
    sound.pause()
    assert not audio.render(1).any()
    sound.resume()
    assert onsets(audio.render(1)) == [round(0.3001 * RATE) + DELAY]


def test_a_stop_cancels_a_delay(audio):
    add_steady(audio)
    sound = audio.play("steady", delay=0.2, fade_out=1)
    audio.render(0.1)
    sound.stop()
    frames, events = run(audio, 0.5)
    assert not frames.any()
    assert [event.reason for event in events] == ["stopped"]


def test_a_delay_can_be_changed_while_it_runs(audio):
    add_steady(audio)
    sound = audio.play("steady", delay=5)
    audio.render(0.1)
    sound.delay = 0.1
    assert onsets(audio.render(0.5)) == [4800 + DELAY]


@pytest.mark.parametrize("max_voices", [2, 256])
def test_scheduled_clicks_are_exactly_even_under_jittery_frames(make_audio, max_voices):
    audio = make_audio(max_voices=max_voices)
    audio.clips.add("click", [0.5], RATE)
    for index in range(50):
        audio.play("click", start_at=0.1 + 0.2 * index)
    random = np.random.default_rng(1)
    while audio.time < 10.2:
        esper.process(random.uniform(0.002, 0.05))
    assert onsets(audio.output.take()) == [4800 + DELAY + 9600 * index for index in range(50)]


def test_start_offset(audio):
    add_ramp(audio)
    audio.play("ramp", start_offset=2)
    frames = audio.render(0.5)
    assert heard_time(frames) == near(2.5)
    assert clicks(frames) == []


def test_random_starts_differ_and_repeat_with_the_seed(make_audio):
    def starts(seed):
        audio = make_audio(seed=seed)
        add_ramp(audio)
        return [audio.play("ramp", loop=True, random_start=True).playhead for _ in range(20)]

    assert starts(1) == starts(1) != starts(2)
    assert len(set(starts(1))) == 20
    assert np.ptp(starts(1)) > 3


def test_playing_is_cleared_at_the_end_and_setting_it_plays_again(audio):
    add_steady(audio, seconds=0.1)
    entity, source = spawn("steady")
    for _ in range(2):
        frames, events = run(audio, 0.2)
        assert np.count_nonzero(frames[:, 0]) == 4800
        assert events == [SoundEnded(audio.sound(entity), entity, "finished")]
        assert not source.playing
        source.playing = True


def test_a_source_added_not_playing_waits(audio):
    add_steady(audio)
    entity, _ = spawn("steady", playing=False)
    assert not audio.render(0.1).any()
    audio.sound(entity).play()
    assert gains(audio) == near([CENTRE, CENTRE])


def test_stopping_and_starting_within_a_tick_restarts(audio):
    add_ramp(audio)
    _, source = spawn("ramp")
    audio.render(1)
    source.playing = False
    source.playing = True
    frames, events = run(audio, 0.5)
    assert heard_time(frames) == near(0.5)
    assert [event.reason for event in events] == ["stopped"]
    assert source.playing


def test_writing_the_same_value_changes_nothing(audio):
    add_ramp(audio)
    _, source = spawn("ramp")

    def rewrite(_):
        source.playing, source.clip, source.delay = True, "ramp", 0

    assert heard_time(run(audio, 1, rewrite)[0]) == near(1)


def test_changing_the_clip_plays_the_new_one(audio):
    add_tone(audio, 300, name="low")
    high = add_tone(audio, 900, name="high")
    _, source = spawn("low", loop=True)
    audio.render(0.1)
    source.clip = high
    assert pitch_hz(audio.render(0.3)[2400:]) == near(900, 0.1)


def test_a_list_of_clips_edited_in_place_is_heard(audio):
    add_tone(audio, 300, name="low")
    add_tone(audio, 900, name="high")
    _, source = spawn(["low", "low"])
    audio.render(0.1)
    source.clip[0] = "high"
    assert pitch_hz(audio.render(0.3)[2400:]) == near(900, 0.1)


def test_switching_the_loop_off_lets_the_sound_end(audio):
    add_steady(audio, seconds=0.1)
    _, source = spawn("steady", loop=True)
    audio.render(0.25)
    source.loop = False
    assert np.count_nonzero(audio.render(0.5)[:, 0]) == 2400 + DELAY


@pytest.mark.parametrize("on_finish", ["keep", "remove_component", "delete_entity"])
def test_a_thousand_finished_one_shots(audio, on_finish):
    add_steady(audio, seconds=0.05)
    for _ in range(1000):
        spawn("steady", on_finish=on_finish)
    assert reasons(audio, 0.2) == ["finished"] * 1000
    assert audio.stats.total_voices == 0
    assert len(esper.get_component(AudioSource)) == (1000 if on_finish == "keep" else 0)
    assert len(list(esper.get_entities())) == (0 if on_finish == "delete_entity" else 1000)
