"""The lock between the game thread and the device thread.

Only compiled code takes it, and never while it needs the GIL, so no stall of Python can hold it. The mixer
holds it for one block at a time; whatever is changed under it changes at a block boundary.
"""

import ctypes

import numpy as np

from audio_ecs.mixer.nap import Nap, system_nap, take_nap
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import floats_at, load, swap
from audio_ecs.native.structs import I64, Ints, Struct

SPINS = 20_000
"""Looks at the lock before a nap. A longer wait means that the holder may need this core."""


class _Word(Struct):
    value: I64


class Gate(Struct):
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


def new_gate() -> Gate:
    return Gate(held=np.zeros(1, np.int64), nap=system_nap())


@kernel
def try_enter(gate: Gate) -> bool:
    """Take the lock if it comes free within microseconds."""
    for _ in range(SPINS):  # noqa: SIM110
        if load(gate.held, 0) == 0 and swap(gate.held, 0, 1) == 0:
            return True
    return False


@kernel
def enter(gate: Gate) -> None:
    """Take the lock from the game's side, which waits at most for the block being mixed."""
    while not try_enter(gate):
        take_nap(gate.nap)


@inlined
def leave(gate: Gate) -> None:
    swap(gate.held, 0, 0)


@entry
def copy_between_blocks(gate: Gate, target: int, source: int, size: int) -> None:
    words = size // 4
    written, read = floats_at(target, words), floats_at(source, words)
    enter(gate)
    for index in range(words):
        written[index] = read[index]
    leave(gate)
