"""A streamed clip sounds as a preloaded one does, in bounded memory."""

import esper
import numpy as np
import pytest
from kit.audio_files import tone, write_flac, write_mp3, write_ogg, write_wav
from kit.sounds import DELAY, RATE, reasons

from audio_ecs import EndReason
from audio_ecs.testing import clicks, level_db


def noise(seconds, rate):
    samples = np.convolve(np.random.default_rng(0).normal(0, 0.05, round(seconds * rate)), np.hanning(8), "same")
    return np.column_stack([samples, samples])


def put_through_its_paces(audio, stream):
    audio.clips.load("long", stream=stream, loop_start=1.2345, loop_end=7.89)
    sound, frames = audio.play("long", loop=True, start_offset=6.5), [audio.render(2)]
    for change in (
        lambda: setattr(sound, "pitch", 2.7),
        lambda: sound.seek(0.1),
        lambda: audio.play("long", volume=0.001, priority=255, start_offset=8.2),  # takes its voice for a while
        lambda: setattr(sound, "pitch", 0.4),
        lambda: sound.seek(7.8),
    ):
        change()
        frames.append(audio.render(1.1))
    return np.concatenate(frames)


@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize("write", [write_wav, write_flac, write_ogg, write_mp3])
def test_streamed_equals_preloaded(make_audio, tmp_path, write, rate):
    write(tmp_path / "long", noise(9, rate), rate)
    systems = [make_audio(assets=tmp_path, max_voices=1) for _ in range(2)]
    preloaded, streamed = map(put_through_its_paces, systems, (False, True))
    assert level_db(streamed - preloaded) < level_db(preloaded) - 70 < -80
    assert systems[1].stats.underruns == 0 and systems[1].clips["long"].streamed


def test_a_long_clip_streams_by_itself_in_bounded_memory(make_audio, tmp_path):
    write_wav(tmp_path / "long.wav", tone(300, 100, RATE), RATE)
    audio, sizes = make_audio(assets=tmp_path), []
    audio.play("long.wav")
    for _ in range(99):
        esper.process(1)
        assert not clicks(audio.output.take()[1000:])
        sizes.append(audio.stats.clip_bytes)
    assert audio.clips["long.wav"].streamed and max(sizes) < 2e6


def test_a_starved_stream_fades_keeps_time_and_is_counted(make_audio, tmp_path, monkeypatch):
    write_wav(tmp_path / "long.wav", tone(301, 8, RATE), RATE, "f32")
    audio = make_audio(assets=tmp_path)
    audio.play(audio.clips.load("long.wav", stream=True), pan=-1)
    with monkeypatch.context() as slow_disk:
        slow_disk.setattr(audio.clips.feeder, "fill", lambda: None)
        starved = audio.render(5)
    frames = np.concatenate([starved, audio.render(1)])
    assert not starved[-RATE:].any() and not clicks(frames[1000:]) and audio.stats.underruns == 1
    assert frames[-1000:, 0] == pytest.approx(tone(301, 6, RATE)[-1000 - DELAY : -DELAY], abs=1e-6)


def test_a_file_cut_short_while_it_streams_fails_its_sound(make_audio, tmp_path):
    path = write_wav(tmp_path / "long.wav", noise(100, RATE), RATE)
    audio = make_audio(assets=tmp_path)
    audio.play("long.wav")
    with path.open("r+b") as file:
        file.truncate(1_000_000)
    assert reasons(audio, 6) == [EndReason.FAILED]
