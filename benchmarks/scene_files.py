"""Saving and loading a game in mid-play, beside the standard `json` module on the same file."""

import gc
import json
import tempfile
from pathlib import Path

import esper
from harness import Timing, alternate, report_within, timed
from worlds import Ours, Scene

from audio_ecs import load_scene, save_scene


def _measure(sources: int, path: Path, rounds: int) -> list[Timing]:
    side = Ours(Scene(sources, voices=64, moving=0.1, radius=5 * sources**0.5))
    for _ in range(10):
        side.step()
    save_scene(path, side.audio)
    data = json.loads(path.read_bytes())

    def save() -> float:
        return timed(lambda: save_scene(path, side.audio))

    def load() -> float:
        esper.clear_database()
        side.tick()
        gc.collect()
        seconds = timed(lambda: load_scene(path, side.audio))
        side.tick()
        return seconds

    def dump() -> float:
        return timed(lambda: path.with_suffix(".bare").write_text(json.dumps(data)))

    gc.disable()  # the library holds off the collector while it works, so `json` gets the same favour
    timings = alternate(
        save, load, dump, lambda: timed(lambda: json.loads(path.read_bytes())), rounds=rounds, steps_a_round=1
    )
    gc.enable()
    side.step()
    side.close()
    return timings


def _both(first: Timing, second: Timing) -> Timing:
    return Timing(first.median + second.median, first.p99 + second.p99)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        save, load, dump, parse = _measure(10_000, Path(folder, "save.json"), 7)
        report_within("Save 10,000 sources, against `json.dumps`", save, dump, 5)
        report_within("Load them, against `json.loads`", load, parse, 4)
        report_within("Both", _both(save, load), _both(dump, parse), 5)
        large = _measure(100_000, Path(folder, "save.json"), 2)
        report_within("Both for 100,000, against 10,000", _both(*large[:2]), _both(save, load), 12)


if __name__ == "__main__":
    main()
