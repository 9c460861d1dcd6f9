"""The system's steady clock, for kernels."""

import ctypes
import sys
import time

import numpy as np

from audio_ecs.native.kernels import inlined
from audio_ecs.native.library import function_address
from audio_ecs.native.memory import call
from audio_ecs.native.structs import F64, I64, Ints, Struct


class Stopwatch(Struct):
    """`function(first_argument, reading_address)` leaves two numbers in `reading`: coarse ticks and fine ones."""

    function: I64
    first_argument: I64
    reading_address: I64
    reading: Ints
    coarse_seconds: F64


def new_stopwatch() -> Stopwatch:
    reading = np.zeros(2, np.int64)
    if sys.platform == "win32":
        frequency = ctypes.c_int64()
        ctypes.windll.kernel32.QueryPerformanceFrequency(ctypes.byref(frequency))
        function, first, unit = ctypes.windll.kernel32.QueryPerformanceCounter, reading.ctypes.data, 1 / frequency.value
    else:
        function, first, unit = ctypes.CDLL(None).clock_gettime, time.CLOCK_MONOTONIC, 1.0
    return Stopwatch(function_address(function), first, reading.ctypes.data, reading=reading, coarse_seconds=unit)


@inlined
def read_stopwatch(stopwatch: Stopwatch) -> float:
    call(stopwatch.function, (stopwatch.first_argument, stopwatch.reading_address))
    return float(stopwatch.reading[0] * stopwatch.coarse_seconds + stopwatch.reading[1] * 1e-9)
