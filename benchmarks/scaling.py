"""Our own tick as a scene grows: more emitters, and every feature at once."""

import gc
import tempfile
from pathlib import Path

import esper
from harness import alternate, report_value, report_within
from media import write_music
from worlds import Ours, Scene

import audio_ecs as a


def _furnish(side: Ours, folder: Path) -> None:
    audio, random = side.audio, side.random
    for _ in range(1000):
        place = a.Transform(
            random.uniform(-60, 60, 3) * (1, 0.02, 1), audio.space.facing(random.normal(size=3) * (1, 0, 1))
        )
        esper.create_entity(place, a.AudioOccluder((1, 2, 0.2), transmission=0.5))
    audio.mixer.bus("sfx").effects = [a.Compressor()]
    audio.mixer.bus("music").effects = [a.LowPass(8000)]
    stems = [audio.clips.load(write_music(folder / f"{n}.ogg", 30, 48_000), stream=True) for n in range(4)]
    audio.music.add("score", a.Track(stems=stems, bpm=120, volume=0.2))
    esper.create_entity(a.MusicState("score"))


def _full_scene() -> None:
    dry = Ours(Scene(256, radius=50))
    full = Ours(Scene(256, radius=50, reverb=True))
    with tempfile.TemporaryDirectory() as folder:
        _furnish(full, Path(folder))
        # Live, another thread decodes the streams. Here that is done between the timed ticks.
        feeder = full.audio.clips.feeder
        feeder.in_use = False
        ours, base = alternate(lambda: (feeder.fill(), full.step())[1], dry.step, rounds=20, steps_a_round=60)
    report_within("Full scene, against its voices dry", ours, base, 3)
    spread = ours.p99 / ours.median
    report_value("Full scene: 99th percentile tick over the median", f"{spread:.2f}x", spread <= 2, "at most 2x")
    full.close()
    dry.close()


def _many_emitters() -> None:
    small, large = (Ours(Scene(n, voices=64, moving=0.1, radius=5 * n**0.5)) for n in (10_000, 100_000))
    report_within("100,000 emitters, against 10,000", *alternate(large.step, small.step), 12)
    counts = []
    for side in (small, large):
        gc.disable()
        before = gc.get_count()[0]
        for _ in range(100):
            side.step()
        counts.append(gc.get_count()[0] - before)
        gc.enable()
        side.close()
    figures = f"{counts[0]} and {counts[1]}"
    report_value("Objects left for the collector by 100 ticks of each", figures, max(counts) < 200, "no growth")


def main() -> None:
    _full_scene()
    _many_emitters()


if __name__ == "__main__":
    main()
