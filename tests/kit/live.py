"""Run a test as a game of its own against a private PulseAudio server, and read what the server recorded."""

import ctypes
import faulthandler
import functools
import inspect
import multiprocessing
import sys
import time
import traceback
import warnings

import esper
import numpy as np
import pytest

from audio_ecs import AudioSystem, DeviceChanged, DeviceOutput
from kit import pulse

RATE = 48_000
PERIOD_MS = 30  # long enough for a server without real-time priority to keep up on a loaded machine

_COUNT = 2.0**-22  # float32 holds every multiple of it below 1
_ATTEMPTS = 4
_HUNG_SECONDS = 90
_DISTURBED = 75


class Disturbed(AssertionError):
    """A failure that a loaded machine can cause, so the test is run again. A fault of design fails every time."""


def undisturbed(condition, message):
    if not condition:
        raise Disturbed(message)


def live(test):
    """Give `test` a `server` that is yet to be started, in a process whose crash or hang only fails that test."""

    def in_child(server, arguments):
        faulthandler.dump_traceback_later(_HUNG_SECONDS, exit=True, file=sys.__stderr__)
        esper.switch_world("live")
        try:
            test(server, **arguments)
        except BaseException as error:
            traceback.print_exc()
            sys.exit(_DISTURBED if isinstance(error, Disturbed) else 1)
        finally:
            server.kill()

    @pytest.mark.skipif(not pulse.AVAILABLE, reason=pulse.WHY_UNAVAILABLE)
    @functools.wraps(test)
    def in_parent(**arguments):
        for _ in range(_ATTEMPTS):
            with pulse.PulseServer() as server, warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)  # other tests' threads are idle
                child = multiprocessing.get_context("fork").Process(target=in_child, args=(server, arguments))
                child.start()
                child.join()
            if child.exitcode != _DISTURBED:
                break
        if child.exitcode:
            pytest.fail(f"the game ended with status {child.exitcode}; see its stderr", pytrace=False)

    in_parent.__signature__ = inspect.Signature(list(inspect.signature(test).parameters.values())[1:])
    return in_parent


class Game:
    """A 60 Hz loop that keeps its events."""

    def __init__(self, device=None, period_ms=PERIOD_MS, mix_on_tick=True, **options):
        self.audio = AudioSystem(DeviceOutput(device, period_ms, mix_on_tick), **options)
        esper.add_processor(self.audio, priority=-100)
        self.events, self.longest_tick = [], 0.0

    @property
    def status(self):
        return self.audio.stats.device

    @property
    def changes(self):
        """The state and device of each `DeviceChanged` so far."""
        return [(e.status.state, e.status.device) for e in self.events if isinstance(e, DeviceChanged)]

    def tick(self):
        start = time.monotonic()
        esper.process()
        self.longest_tick = max(self.longest_tick, time.monotonic() - start)
        self.events += self.audio.events

    def run(self, seconds):
        end = time.monotonic() + seconds
        self.run_until(lambda: time.monotonic() >= end)

    def run_until(self, condition):
        deadline = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain, with the output {self.status}"
            time.sleep(1 / 60)
            self.tick()
        self.tick()

    def play_counter(self, seconds=40, **fields):
        self.audio.clips.add("counter", counter(seconds), RATE)
        return self.audio.play("counter", **fields)


def counter(seconds):
    """Stereo frames that count from 1, so that a recording tells which were heard, and silence reads 0."""
    return np.repeat(np.arange(1, round(seconds * RATE) + 1)[:, None] * _COUNT, 2, axis=1).astype(np.float32)


def counts(frames, channel=0):
    return np.rint(frames[:, channel] / _COUNT).astype(int)


def expect_unbroken(frames):
    steps = np.diff(counts(frames))
    breaks, silent = np.count_nonzero(steps[steps != 0] != 1), np.count_nonzero(steps == 0)
    undisturbed(len(steps) and not (breaks or silent), f"{breaks} jumps and {silent} frames of silence")


def heard_now(recorder):
    """The playhead of the counter that is reaching the sink, in seconds."""
    return counts(recorder.listen(0.03)).max() / RATE


def hold_the_gil(seconds):
    ctypes.PyDLL(None).usleep(round(seconds * 1e6))
