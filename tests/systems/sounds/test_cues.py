import itertools

import esper
import numpy as np
import pytest
from kit.sounds import CENTRE, DELAY, RATE, add_steady, add_tone, emitter, gains, listener, reasons

from audio_ecs import AudioError, AudioSource, Cue, EndReason, MusicState, Space3D
from audio_ecs.testing import onsets, pitch_hz


@pytest.fixture
def audio(audio):
    for index, name in enumerate("abc"):
        audio.clips.add(name, np.full((480, 2), (index + 1) / 8), RATE)
    return audio


def picks(audio, count, **fields):
    letters = ""
    for _ in range(count):
        audio.play("cue", **fields)
        letters += "-abc"[round(audio.render(1 / 60)[200, 0] * 8)]
    return letters


def test_random_variants_are_even_and_never_repeat(audio):
    audio.cues.add("cue", Cue(["a", "b", "c"]))
    letters = picks(audio, 300)
    assert all(a != b for a, b in itertools.pairwise(letters))
    assert all(80 < letters.count(name) < 120 for name in "abc")
    assert letters[:30] != letters[:3] * 10


def test_sequences_switches_and_nesting(audio, caplog):
    audio.cues["inner"] = Cue(["c", "b"], order="sequence")
    cue = audio.cues.add("cue", Cue(["a", "b"], switches={"metal": ["inner"]}, order="sequence"))
    assert picks(audio, 3) + picks(audio, 3, switch="metal") + picks(audio, 2, switch="metl") == "abacbcba"
    assert len(caplog.records) == 1 and "'metal'" in caplog.text
    cue.variants[:] = ["c"]
    assert picks(audio, 2) == "cc"


def test_volume_and_pitch_ranges_multiply_the_sources(audio):
    add_tone(audio, 1000, seconds=0.3)
    audio.cues.add("cue", Cue(["tone"], volume=(0.5, 0.8), pitch=(0.9, 1.2)))
    volumes, pitches = [], []
    for _ in range(40):
        audio.play("cue", volume=0.5, pitch=2)
        frames = audio.render(0.2)[1000:5000]
        volumes.append(frames.max() / (0.25 * CENTRE))
        pitches.append(pitch_hz(frames) / 2000)
    assert 0.499 < min(volumes) < 0.55 and 0.75 < max(volumes) < 0.801
    assert 0.899 < min(pitches) < 0.95 and 1.15 < max(pitches) < 1.201


def test_defaults_serve_only_where_the_source_sets_nothing(audio):
    add_steady(audio)
    audio.cues.add("cue", Cue(["steady"], defaults={"volume": 0.5, "pan": -1, "loop": True, "bus": "ambient"}))
    source = AudioSource("cue", pan=1, spatial=False)
    entity = esper.create_entity(source)
    assert gains(audio, 1.5) == pytest.approx([0, 0.5], abs=1e-6) and audio.count("ambient") == 1
    source.clip = "steady"
    assert gains(audio) == pytest.approx([0, 1], abs=1e-6)
    source.clip = "cue"
    audio.render(0.1)
    esper.delete_entity(entity)
    audio.render(0.1)
    assert source == AudioSource("cue", pan=1, spatial=False)


@pytest.mark.parametrize(("when_full", "survivors"), [("stop_oldest", [0, 0, 1, 1]), ("refuse", [1, 1, 0, 0])])
def test_the_instance_limit(audio, when_full, survivors):
    add_steady(audio, value=0.25)
    audio.cues.add("cue", Cue(["steady"], max_instances=2, when_full=when_full))
    sounds = [audio.play("cue") for _ in range(4)]
    assert gains(audio) == pytest.approx([CENTRE, CENTRE])
    assert [sound.active for sound in sounds] == survivors


def test_the_cooldown_counts_on_the_audio_clock(audio):
    audio.cues.add("cue", Cue(["a"], cooldown=0.05))
    assert picks(audio, 7) == "a--a--a"
    audio.play("cue")
    assert reasons(audio) == [EndReason.REFUSED]


def test_travel_time(make_audio):
    audio = make_audio(space=Space3D(units_per_metre=10))
    add_steady(audio, seconds=0.05)
    audio.cues.add("cue", Cue(["steady"], travel_time=True, defaults={"min_distance": 2000}))
    listener()
    audio.play("cue", at=(0, 0, -1715))
    emitter((343, 0, 0), "cue", loop=False)
    assert onsets(audio.render(0.6)) == [4800 + DELAY, 24_000 + DELAY]


def test_a_cue_stands_wherever_a_clip_does(audio):
    audio.cues.add("cue", Cue(["b"]))
    audio.play(["a", "cue"])
    assert audio.render(0.05)[[300, 780], 0] * 8 == pytest.approx([1, 2])
    esper.create_entity(MusicState("cue", crossfade=0))
    assert audio.render(0.05)[-1] * 8 == pytest.approx([2, 2])


def test_bad_cues_are_named(audio):
    for make, message in [
        (lambda: Cue([]), "at least one"),
        (lambda: Cue(["a"], pitch=(2, 1)), "lowest"),
        (lambda: Cue(["a"], defaults={"volme": 1}), "'volume'"),
        (lambda: audio.cues.add("cue", Cue(["lost.wav"])), "lost.wav"),
    ]:
        with pytest.raises(AudioError, match=message):
            make()
    audio.cues.add("one", Cue(["a"]))
    audio.cues.add("two", Cue(["one"]))
    audio.cues["one"].variants = ["two"]
    with pytest.raises(AudioError, match="picks itself"):
        audio.play("one")


@pytest.mark.parametrize("limit", [{"cooldown": 0.1}, {"max_instances": 1}])
def test_limits_count_from_each_start_and_not_from_the_call(audio, limit):
    add_steady(audio, seconds=0.4)
    audio.cues.add("hit", Cue(["steady"], **limit))
    for beat in range(4):
        audio.play("hit", start_at=0.2 + beat / 2)
    assert [round(frame / 48_000, 2) for frame in onsets(audio.render(2.2))] == [0.2, 0.7, 1.2, 1.7]


def test_the_oldest_makes_way_only_when_a_scheduled_one_starts(audio):
    add_steady(audio)
    audio.cues.add("hit", Cue(["steady"], max_instances=1))
    audio.play("hit", pan=-1)
    audio.play("hit", pan=1, delay=0.5)
    assert audio.render(0.45)[-1] == pytest.approx([0.5, 0], abs=1e-6)
    assert audio.render(0.1)[-1] == pytest.approx([0, 0.5], abs=1e-6)


def test_explain_says_that_a_cue_refused(audio):
    audio.cues.add("hit", Cue(["beep"], cooldown=1))
    audio.play("hit")
    assert "cooldown" in audio.explain(audio.play("hit")).reason


@pytest.mark.parametrize("seed", range(4))
def test_the_limit_holds_among_sounds_with_any_delays(audio, seed):
    add_steady(audio)
    audio.cues.add("hit", Cue(["steady"], max_instances=2))
    levels = []
    for delay in np.random.default_rng(seed).choice([0, 0.1, 0.3, 0.7], 30):
        audio.play("hit", delay=delay, pan=-1, volume=0.1)
        levels.append(np.median(audio.render(0.05)[:, 0]))
    assert max(levels) == levels[-1] == pytest.approx(2 * 0.05)


def test_a_start_to_come_does_not_hide_the_last_one_from_the_cooldown(audio):
    add_steady(audio, seconds=0.05)
    audio.cues.add("hit", Cue(["steady"], cooldown=1))
    audio.play("hit")
    audio.render(0.2)
    later = audio.play("hit", start_at=5)
    assert not audio.play("hit").playing
    later.stop(0)
    assert audio.play("hit", start_at=5).playing


@pytest.mark.parametrize("seed", range(5))
def test_an_instance_limit_holds_in_whatever_order_the_starts_are_scheduled(audio, seed):
    audio.clips.add("steady", np.full((48_000 // 4, 2), 0.1), 48_000)
    audio.cues.add("note", Cue(["steady"], max_instances=3))
    for beat in np.random.default_rng(seed).permutation(30):
        audio.play("note", start_at=0.1 + beat * 0.05)
    between_starts = audio.render(1.6)[round(0.225 * 48_000) :: 2400, 0]
    assert between_starts == pytest.approx(0.3, abs=1e-4)


@pytest.mark.parametrize(("name", "value"), [("loop", True), ("pitch", 0.25), ("paused", True)])
def test_a_scheduled_sound_that_is_made_to_last_longer_keeps_its_place_in_the_limit(audio, name, value):
    audio.clips.add("short", np.full(4800, 0.1), 48_000)
    audio.cues.add("one", Cue(["short"], max_instances=1, when_full="refuse"))
    setattr(audio.play("one", delay=0.05), name, value)
    assert not audio.play("one", delay=0.3).playing
