"""Loading and streaming clips, beside miniaudio's bare decoding and soxr."""

import multiprocessing
import tempfile
from pathlib import Path

import esper
import miniaudio
import numpy as np
import soxr
from harness import alternate, report_value, report_within, resident_mb, timed
from media import WRITERS, write_music

from audio_ecs import AudioSystem, MusicState, OfflineOutput, Track


def _bare(path: Path, rate: int) -> None:
    decoded = miniaudio.decode_file(str(path), miniaudio.SampleFormat.FLOAT32, 2, rate)
    if rate != 48_000:
        soxr.resample(np.frombuffer(decoded.samples, np.float32).reshape(-1, 2), rate, 48_000)


def _loading(audio: AudioSystem, path: Path, seconds: float, rate: int) -> None:
    def ours() -> float:
        audio.clips.unload(path)
        return timed(lambda: audio.clips.load(path))

    write_music(path, seconds, rate)
    timings = alternate(ours, lambda: timed(lambda: _bare(path, rate)), rounds=15, steps_a_round=2)
    report_within(f"Load {seconds:g} s of {path.suffix[1:].upper()} at {rate / 1000:g} kHz", *timings, 1.5)


def _starting(audio: AudioSystem, long: Path, short: Path) -> None:
    def start(path: Path) -> float:
        audio.clips.unload(path)
        return timed(lambda: (audio.play(path), audio.update()))

    kind = long.suffix[1:].upper()
    timings = alternate(lambda: start(long), lambda: start(short), rounds=8, steps_a_round=2)
    report_within(f"Start 10 minutes of {kind}, against 10 s", *timings, 2)
    audio.stop()
    with multiprocessing.get_context("spawn").Pool(1) as process:  # this one has freed memory to reuse
        used, size = process.apply(_memory_to_play, [long]), long.stat().st_size / 1e6
    report_value(f"Memory for that {size:.1f} MB file", f"{used:.1f} MB", used < size + 10, "its size plus 10 MB")


def _memory_to_play(path: Path) -> float:
    with AudioSystem(OfflineOutput()) as audio:
        audio.render(1)
        before, most = resident_mb(), 0.0
        sound = audio.play(path)
        while sound.active:
            audio.render(5)
            most = max(most, resident_mb())
    return most - before


def _stems(audio: AudioSystem, folder: Path, rate: int) -> None:
    paths = [write_music(folder / f"stem {number} {rate}.ogg", 30, rate) for number in range(8)]
    audio.music.add("stems", Track(stems=[audio.clips.load(path, stream=True) for path in paths], volume=0.1))
    entity = esper.create_entity(MusicState("stems", crossfade=0))

    def ours() -> None:
        for _ in range(30):
            audio.update(1.0)
            assert audio.output.take().any()

    def bare() -> None:
        for path in paths:
            _bare(path, rate)

    timings = alternate(lambda: timed(ours), lambda: timed(bare), rounds=4, steps_a_round=1)
    report_within(f"Stream and mix eight Ogg stems at {rate / 1000:g} kHz", *timings, 1.5)
    esper.delete_entity(entity, immediate=True)
    audio.render(0.1)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, AudioSystem(OfflineOutput()) as audio:
        folder = Path(name)
        for suffix in WRITERS:
            for seconds, rate in ((0.5, 44_100), (20, 44_100), (20, 48_000)):
                _loading(audio, folder / f"clip.{suffix}", seconds, rate)
        for suffix in ("ogg", "mp3"):
            _starting(audio, write_music(folder / f"long.{suffix}", 600), write_music(folder / f"short.{suffix}", 10))
        for rate in (48_000, 44_100):
            _stems(audio, folder, rate)


if __name__ == "__main__":
    main()
