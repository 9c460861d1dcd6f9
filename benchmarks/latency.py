"""How soon and how steadily sound reaches a PulseAudio server, beside a bare miniaudio callback.

Both play into one sink at once, ours on the left and the bare one on the right, so one recording times them both.
"""

import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import esper
import miniaudio
import numpy as np
from harness import Timing

from audio_ecs import AudioSource, AudioSystem, DeviceOutput
from audio_ecs.testing import onsets

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from kit import pulse

RATE = 48_000
PERIOD_MS = 10
TARGET_MS = 15
CLICKS = 60
CLICK = np.full(48, 0.5, np.float32)
LOADED_SECONDS = 10


class Bare:
    """Plays a constant, with a click at the start of the first period after it is asked to."""

    def __init__(self, level: float = 0.0) -> None:
        self.asked, self._level = False, level
        self._device = miniaudio.PlaybackDevice(miniaudio.SampleFormat.FLOAT32, 2, RATE, PERIOD_MS)
        periods = self._periods()
        next(periods)
        self._device.start(periods)

    def _periods(self):
        frames = yield b""
        while True:
            period = np.zeros((frames, 2), np.float32)
            period[:, 1] = self._level
            if self.asked:
                self.asked, period[: len(CLICK), 1] = False, CLICK
            frames = yield period.tobytes()

    def close(self) -> None:
        self._device.close()


def ticks(hertz: float, count: int):
    start = time.perf_counter()
    for number in range(count):
        # A little off the rate, as a real display is, so that ticks meet the device's periods at every phase.
        time.sleep(max(0.0, start + number / hertz * 1.003 - time.perf_counter()))
        yield number


def latencies(recorder: pulse.Recorder, hertz: int, mix_on_tick: bool) -> tuple[np.ndarray, np.ndarray]:
    """Seconds from each tick that publishes a click to our sound, and to the bare callback's."""
    asked, spacing = [], hertz // 7 + 1
    with AudioSystem(DeviceOutput(period_ms=PERIOD_MS, mix_on_tick=mix_on_tick)) as audio, closing(Bare()) as bare:
        audio.wait_until_ready()
        audio.clips.add("click", np.column_stack([CLICK, 0 * CLICK]), RATE)
        start = recorder.position
        for number in ticks(hertz, (CLICKS + 2) * spacing):
            if number % spacing == 0 and 0 < number // spacing <= CLICKS:
                esper.create_entity(AudioSource("click", spatial=False, on_finish="delete_entity"))
                asked.append(recorder.position)
                bare.asked = True
            audio.update()
        frames = recorder.frames(start)
    heard = [start + np.array(onsets(channel, gap=RATE // 20)) for channel in frames.T]
    ours, theirs = ((found[np.searchsorted(found, asked).clip(max=len(found) - 1)] - asked) / RATE for found in heard)
    return ours, theirs


def report_latency(name: str, ours: np.ndarray, bare: np.ndarray) -> None:
    added = 1000 * float(np.mean(ours - bare))
    timings = " | ".join(str(Timing(*np.percentile(seconds, [50, 99]))) for seconds in (ours, bare))
    verdict = "" if added <= TARGET_MS else ": MISSED"
    print(f"| {name} | {timings} | {added:.1f} ms later on average | at most {TARGET_MS} ms{verdict} |", flush=True)


def report_breaks(recorder: pulse.Recorder, mix_on_tick: bool, busy_processes: int) -> None:
    """256 voices add up to a constant, in which any silence is a break."""
    with ExitStack() as running:
        audio = running.enter_context(AudioSystem(DeviceOutput(period_ms=PERIOD_MS, mix_on_tick=mix_on_tick)))
        running.enter_context(closing(Bare(level=0.5)))
        audio.clips.add("steady", np.full(RATE, 0.002), RATE)
        for _ in range(256):
            audio.play("steady", loop=True, pitch=1.1, pan=-1)
        for _ in range(busy_processes):
            spinner = f"import time\nwhile time.monotonic() < {time.monotonic() + LOADED_SECONDS + 1}: pass"
            running.enter_context(subprocess.Popen([sys.executable, "-c", spinner]))
        recorder.listen(0.3)
        start = recorder.position
        for _ in ticks(60, 60 * LOADED_SECONDS):
            audio.update()
        silent, underruns = recorder.frames(start) < 0.1, audio.stats.underruns
    name = f"{LOADED_SECONDS} s of 256 voices beside {busy_processes} busy processes, mix_on_tick={mix_on_tick}"
    ours, bare = (f"{len(onsets(gaps, gap=48))} breaks, {1000 * gaps.sum() / RATE:.0f} ms silent" for gaps in silent.T)
    print(f"| {name} | {ours} | {bare} | {underruns} underruns of the mixer | |", flush=True)


def main(only: str = "") -> None:
    """`only` is "latency" or "breaks"."""
    if not pulse.AVAILABLE:
        print(f"| Latency | not measured: {pulse.WHY_UNAVAILABLE} | | | |")
        return
    with pulse.PulseServer() as server:
        recorder = server.start(RATE).record()
        if only in "latency":
            for hertz, mix_on_tick in ((60, True), (30, True), (144, True), (60, False)):
                name = f"Tick to sound at {hertz} Hz, mix_on_tick={mix_on_tick}"
                report_latency(name, *latencies(recorder, hertz, mix_on_tick))
        if only in "breaks":
            for mix_on_tick in (True, False):
                report_breaks(recorder, mix_on_tick, busy_processes=4)


if __name__ == "__main__":
    main(*sys.argv[1:])
