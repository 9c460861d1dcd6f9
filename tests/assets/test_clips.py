import gc
import weakref

import esper
import numpy as np
import pytest
from kit.audio_files import WAV_SAMPLE_FORMATS, tone, wav_bytes, write_flac, write_mp3, write_ogg, write_wav
from kit.sounds import CENTRE, DELAY, RATE, add_ramp, add_steady, emitter, endings, listener

from audio_ecs import AudioError, AudioSource, ClipError
from audio_ecs.testing import level_db, pan, pitch_hz, tone_error_db

WRITERS = {"wav": write_wav, "flac": write_flac, "ogg": write_ogg, "mp3": write_mp3}
HALF_SCALE_TONE_DB = -9.03


@pytest.fixture
def audio(make_audio, tmp_path):
    return make_audio(assets=tmp_path)


def stereo(samples):
    return np.column_stack([samples, samples])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_plays_in_3d_from_a_japanese_folder(audio, tmp_path, suffix, stream):
    (tmp_path / "効果音").mkdir()
    WRITERS[suffix](tmp_path / "効果音" / f"音.{suffix}", stereo(tone(440, 1, 44_100, 0.25)), 44_100)
    clip = audio.clips.load(f"効果音/音.{suffix}", stream=stream)
    listener()
    emitter((2, 0, 0), clip)
    frames = audio.render(0.8)[4800:]
    assert pitch_hz(frames) == pytest.approx(440, abs=0.05)
    assert pan(frames) == pytest.approx(1)
    assert level_db(frames[:, 1]) == pytest.approx(HALF_SCALE_TONE_DB - 6.02, abs=0.5)


@pytest.mark.parametrize("rate", [8000, 22_050, 96_000])
@pytest.mark.parametrize("sample_format", WAV_SAMPLE_FORMATS)
def test_every_wav_export_has_the_same_level_and_pitch(audio, rate, sample_format):
    audio.play(audio.clips.load(wav_bytes(tone(440, 0.5, rate), rate, sample_format), "export"))
    frames = audio.render(0.4)[4800:]
    assert level_db(frames) == pytest.approx(HALF_SCALE_TONE_DB - 3.01, abs=0.05)
    assert pitch_hz(frames) == pytest.approx(440, abs=0.05)


@pytest.mark.parametrize(("dtype", "value"), [("f8", 0.5), ("i2", 2**14), ("i4", 2**30), ("u1", 192)])
def test_arrays_are_scaled_and_copied(audio, dtype, value):
    samples = np.full((1000, 2), value, dtype)
    audio.clips.add("array", samples, RATE)
    samples[:] = 0
    audio.play("array")
    assert audio.render(0.01)[-1] == pytest.approx([0.5, 0.5])


def test_more_channels_mix_down(audio):
    audio.play(audio.clips.add("surround", np.tile([0.1, 0, 0.2, 0.5, 0, 0.3], (1000, 1)), RATE))
    assert audio.render(0.01)[-1] == pytest.approx([0.1 + 0.2 * CENTRE, 0.5 * CENTRE])


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        ([], RATE, "at least one frame"),
        (np.zeros((2, 1000)), RATE, r"\(frames, channels\)"),
        ([0.0, np.nan], RATE, "finite"),
        ([0.0, 30_000.0], RATE, "scale them"),
        (["a"], RATE, "floats"),
        ([0.0], 0, "sample_rate"),
        ([0.0], 10**7, "sample rate"),
    ],
)
def test_bad_arrays_are_refused(audio, samples, rate, message):
    with pytest.raises(AudioError, match=message):
        audio.clips.add("bad", samples, rate)
    assert len(audio.clips) == 0


def test_clips_are_cached_and_listed(audio, tmp_path):
    write_wav(tmp_path / "a.wav", tone(440, 0.5, 22_050), 22_050)
    clip = audio.clips.load("a.wav", loop_start=0.1)
    assert audio.clips.load("a.wav") is audio.clips["a.wav"] is clip
    assert [(c.name, c.duration, c.frames, c.sample_rate, c.channels) for c in audio.clips] == [
        ("a.wav", 0.5, 11_025, 22_050, 1)
    ]
    assert "wav" in clip.format.lower()


def test_offline_a_component_loads_its_clip_at_once(audio, tmp_path):
    write_wav(tmp_path / "a.wav", np.full(1000, 0.5), RATE)
    esper.create_entity(AudioSource("a.wav", spatial=False))
    assert audio.render(0.01)[DELAY] == pytest.approx([0.5 * CENTRE] * 2)


def test_a_corrupt_file_gives_an_error_that_names_it(audio, tmp_path):
    (tmp_path / "broken.ogg").write_bytes(b"OggS" + bytes(100))
    with pytest.raises(ClipError, match=r"broken\.ogg"):
        audio.clips.load("broken.ogg")


def test_unloading_stops_its_sounds_and_frees_the_memory_after_their_fade(audio):
    data = weakref.ref(add_steady(audio).data)
    add_steady(audio, "other")
    sounds = [audio.play("steady", loop=True), audio.play(["other", "steady"])]
    audio.render(0.1)
    audio.clips.unload("steady")
    gc.collect()
    assert data() is not None
    assert endings(audio, 2) == [(sound, "unloaded") for sound in sounds]
    assert data() is None


def test_the_intro_plays_once_and_the_loop_loses_no_sample(audio):
    add_ramp(audio, loop_start=1, loop_end=3)
    audio.play("ramp", loop=True)
    heard = np.round(audio.render(8)[DELAY:, 0].astype(float) * 10 * RATE)
    frames = np.arange(len(heard))
    assert np.array_equal(heard, np.where(frames < RATE, frames, RATE + (frames - RATE) % (2 * RATE)))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", ["smpl", "LOOPLENGTH", "LOOPEND"])
def test_loop_points_come_from_the_file(audio, tmp_path, kind, stream):
    samples = stereo(np.arange(3000) / 2**15)
    if kind == "smpl":
        write_wav(tmp_path / "loop", samples, RATE, loop=(500, 2000))
    else:
        write_flac(tmp_path / "loop", samples, RATE, tags={"LOOPSTART": 500, kind: 2000 if kind == "LOOPEND" else 1500})
    audio.play(audio.clips.load("loop", stream=stream), loop=True)
    heard = audio.render(0.2)[DELAY : DELAY + 5000, 0] * 2**15
    assert heard.tolist() == [*range(500), *[*range(500, 2000)] * 3]


def test_loop_points_past_the_end(audio):
    assert add_ramp(audio, 1, loop_end=5).loop_end == 1
    with pytest.raises(ClipError, match="loop would start at 2 s"):
        add_ramp(audio, 1, loop_start=2)


@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize("seconds", [1, 100], ids=["preloaded", "streamed"])
def test_a_sine_split_into_files_plays_as_the_unsplit_sine(audio, tmp_path, rate, seconds):
    whole = tone(3001, seconds, rate)
    write_wav(tmp_path / "a.wav", whole[:10_007], rate, "f32")
    write_wav(tmp_path / "b.wav", whole[10_007:], rate, "f32")
    sound = audio.play(["a.wav", "b.wav"])
    assert tone_error_db(audio.render(0.9)[1000:], 3001) < -100
    assert sound.playhead == pytest.approx(0.9)
    assert sound.instance.clip.streamed == (seconds == 100)


def test_a_list_may_mix_rates_and_channels(audio):
    audio.clips.add("mono", tone(500, 0.3, 22_050), 22_050)
    audio.clips.add("stereo", stereo(tone(800, 0.3, RATE)), RATE)
    sound = audio.play(["mono", "stereo"])
    first, second = np.split(audio.render(0.58), [14_400])
    assert [pitch_hz(first), pitch_hz(second)] == pytest.approx([500, 800], abs=0.1)
    assert [level_db(first), level_db(second)] == pytest.approx([-12.04, -9.03], abs=0.05)
    assert endings(audio) == [(sound, "finished")]


def test_a_folder_loads_with_progress_and_reports_every_bad_file(audio, tmp_path):
    (tmp_path / "sfx" / "steps").mkdir(parents=True)
    for name in ("a.wav", "steps/b.WAV"):
        write_wav(tmp_path / "sfx" / name, tone(440, 0.1, RATE), RATE)
    for name in ("bad.ogg", "worse.mp3", "notes.txt"):
        (tmp_path / "sfx" / name).write_text("not audio")
    progress = []
    with pytest.raises(ClipError, match=r"(?s)bad\.ogg.*worse\.mp3"):
        audio.clips.load_folder("sfx", lambda done, total: progress.append((done, total)))
    assert [clip.name for clip in audio.clips] == ["sfx/a.wav", "sfx/steps/b.WAV"]
    assert progress == [(1, 4), (2, 4), (3, 4), (4, 4)]
