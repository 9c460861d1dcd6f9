"""A sleep for kernels that is far shorter than a device's period."""

import ctypes
import sys
from functools import cache

import numpy as np

from audio_ecs.native.kernels import inlined
from audio_ecs.native.library import function_address
from audio_ecs.native.memory import address_of, call
from audio_ecs.native.structs import I64, Ints, Struct

NAP_MICROSECONDS = 200

_MANUAL_RESET, _HIGH_RESOLUTION, _TIMER_ALL_ACCESS = 1, 2, 0x1F0003
_TIMEOUT_MILLISECONDS = 2


class Nap(Struct):
    """Windows' `Sleep` lasts a whole tick of the system's clock, 15.6 ms by default, so there it waits for a timer."""

    wait_function: I64
    timer: I64  # a handle; 0 on other systems, which need only `wait_function`
    set_timer_function: I64
    due_time: Ints  # in units of 100 ns; negative means from now


@cache
def system_nap() -> Nap:
    """All threads share it. When two nap at once, the timer wakes both."""
    if sys.platform != "win32":
        return Nap(wait_function=function_address(ctypes.CDLL(None).usleep))
    kernel32 = ctypes.WinDLL("kernel32")
    create = kernel32.CreateWaitableTimerExW
    create.restype = ctypes.c_int64
    return Nap(
        wait_function=function_address(kernel32.WaitForSingleObject),
        # Windows has had the precise kind since 10, version 1803.
        timer=create(None, None, _MANUAL_RESET | _HIGH_RESOLUTION, _TIMER_ALL_ACCESS)
        or create(None, None, _MANUAL_RESET, _TIMER_ALL_ACCESS),
        set_timer_function=function_address(kernel32.SetWaitableTimer),
        due_time=np.array([-10 * NAP_MICROSECONDS], np.int64),
    )


@inlined
def take_nap(nap: Nap) -> None:
    if nap.timer:
        call(nap.set_timer_function, (nap.timer, address_of(nap.due_time), 0, 0, 0, 0))
        call(nap.wait_function, (nap.timer, _TIMEOUT_MILLISECONDS))
    else:
        call(nap.wait_function, (NAP_MICROSECONDS,))
