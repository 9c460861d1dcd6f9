"""The lock between the game thread and the device thread.

Only compiled code takes it, and never while it needs the GIL, so no stall of Python can hold it. The mixer
holds it for one block at a time; whatever is changed under it changes at a block boundary.
"""

import ctypes

import numpy as np

from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import floats_at, load, swap
from audio_ecs.native.nap import Nap, system_nap, take_nap
from audio_ecs.native.structs import I64, Ints, Struct

SPINS = 20_000
"""Looks at the lock before a nap. A longer wait means that the holder may need this core."""


class _Word(Struct):
    value: I64


class MixerLock(Struct):
    held: Ints
    nap: Nap

    def write(self, target: Struct, source: Struct) -> None:
        """Copy a struct over one that the mixer reads. The caller keeps alive the arrays that it points to.

        Once this returns, the mixer has let go of whatever `target` pointed to before.
        """
        copy_between_blocks.run(self, ctypes.addressof(target), ctypes.addressof(source), ctypes.sizeof(source))

    def store(self, words: Ints, index: int, value: int) -> None:
        """As `write`, for one address in an array."""
        self.write(_Word.from_buffer(words.data, index * words.itemsize), _Word(value))


def new_mixer_lock() -> MixerLock:
    return MixerLock(held=np.zeros(1, np.int64), nap=system_nap())


@kernel
def try_enter(mixer_lock: MixerLock) -> bool:
    """Take the lock if it comes free within microseconds."""
    for _ in range(SPINS):  # noqa: SIM110
        if load(mixer_lock.held, 0) == 0 and swap(mixer_lock.held, 0, 1) == 0:
            return True
    return False


@kernel
def enter(mixer_lock: MixerLock) -> None:
    """Take the lock from the game's side, which waits at most for the block being mixed."""
    while not try_enter(mixer_lock):
        take_nap(mixer_lock.nap)


@inlined
def leave(mixer_lock: MixerLock) -> None:
    swap(mixer_lock.held, 0, 0)


@entry
def copy_between_blocks(mixer_lock: MixerLock, target: int, source: int, size: int) -> None:
    words = size // 4
    written, read = floats_at(target, words), floats_at(source, words)
    enter(mixer_lock)
    for index in range(words):
        written[index] = read[index]
    leave(mixer_lock)
