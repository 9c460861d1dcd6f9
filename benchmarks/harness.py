"""Time two things in alternation, and print the result against a target."""

import gc
import mmap
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Timing:
    median: float
    p99: float

    def __str__(self) -> str:
        return f"{_duration(self.median)} (p99 {_duration(self.p99)})"


def _duration(seconds: float) -> str:
    if seconds < 5e-7:
        return f"{seconds * 1e9:.0f} ns"
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def resident_mb() -> float:
    """Linux only. Unlike `tracemalloc`, it sees what decoders and soxr allocate."""
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def alternate(*steps: Callable[[], float], rounds: int = 10, steps_a_round: int = 30) -> list[Timing]:
    """Each step returns the seconds that count. Taking turns spreads the machine's moods over all of them."""
    samples: list[list[float]] = [[] for _ in steps]
    gc.collect()
    for round_number in range(rounds + 1):
        for step, seconds in zip(steps, samples, strict=True):
            taken = [step() for _ in range(steps_a_round)]
            seconds += taken if round_number else []  # the first round warms up
    return [Timing(*np.percentile(seconds, [50, 99])) for seconds in samples]


def report_faster(name: str, ours: Timing, peer: Timing, target: float) -> None:
    ratio = peer.median / ours.median
    _line(name, ours, peer, f"{ratio:.2f}x as fast", f"at least {target:g}x", ratio >= target)


def report_within(name: str, ours: Timing, base: Timing, target: float) -> None:
    ratio = ours.median / base.median
    _line(name, ours, base, f"{ratio:.2f}x the time", f"at most {target:g}x", ratio <= target)


def report_value(name: str, value: object, met: bool, target: str) -> None:
    _line(name, value, "", "", target, met)


def _line(name: str, ours: object, other: object, ratio: str, target: str, met: bool) -> None:
    print(f"| {name} | {ours} | {other} | {ratio} | {target}{'' if met else ': MISSED'} |", flush=True)
