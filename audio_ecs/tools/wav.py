"""Render an offline world into a WAV file."""

import sys
import time
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from audio_ecs.errors import AudioValueError
from audio_ecs.output.offline import OfflineOutput

TICK = 1 / 60
_MOST_BYTES = 2**32 - 64
_QUIET_SECONDS = 1.0
_BAR = 30


def render_wav(path: Path, output: OfflineOutput, seconds: float, tick: Callable[[float], object]) -> None:
    """16-bit. `tick` takes a step in seconds. A long job shows its progress."""
    longest = _MOST_BYTES // (4 * output.sample_rate)
    if not 0 < seconds <= longest:
        raise AudioValueError(f"a WAV file holds from 0 to {longest} seconds (got {seconds:g})")
    ticks, began, shown = int(np.ceil(seconds / TICK - 1e-6)), time.monotonic(), -1
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((2, 2, output.sample_rate, 0, "NONE", ""))
        for done in range(1, ticks + 1):
            tick(min(TICK, seconds - (done - 1) * TICK))
            if done % 60 and done < ticks:
                continue
            wav.writeframesraw(np.round(output.take() * 32767).astype(np.int16).tobytes())
            percent = 100 * done // ticks
            if percent != shown and time.monotonic() - began > _QUIET_SECONDS:
                shown, bar = percent, "#" * (_BAR * done // ticks)
                print(f"\r[{bar:<{_BAR}}] {percent}%", end="\n" * (done == ticks), file=sys.stderr, flush=True)
    print(f"wrote {seconds:g} s to {path}")
