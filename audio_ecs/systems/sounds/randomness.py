"""The engine's one seeded source of random numbers, whose state a saved game holds."""

import itertools
from collections.abc import Iterator
from operator import length_hint

from numpy.random import PCG64, Generator

_DRAWN_AHEAD = 256  # numpy takes as long to give one number as to give dozens


class Randomness:
    def __init__(self) -> None:
        self.seed(0)

    def seed(self, seed: int) -> None:
        self._bits = PCG64(seed)
        self._unused: Iterator[float] = iter(())
        self._start_drawing()

    def integer(self, limit: int) -> int:
        self._give_back_unused()
        return int(Generator(self._bits).integers(limit))

    @property
    def state(self) -> str:
        self._give_back_unused()
        words = self._bits.state["state"]
        return f"{words['state']:032x} {words['inc']:032x}"

    @state.setter
    def state(self, text: str) -> None:
        self._give_back_unused()
        state, increment = (int(word, 16) for word in text.split())
        self._bits.state = {**self._bits.state, "state": {"state": state, "inc": increment | 1}}

    def repair(self) -> None:
        """An interrupt in `_draw_ahead` would have ended the supply."""
        self._give_back_unused()

    def _start_drawing(self) -> None:
        self.fraction = itertools.chain.from_iterable(iter(self._draw_ahead, None)).__next__
        """Gives a number from 0 up to 1."""

    def _draw_ahead(self) -> Iterator[float]:
        numbers: list[float] = Generator(self._bits).random(_DRAWN_AHEAD).tolist()
        self._unused = iter(numbers)
        return self._unused

    def _give_back_unused(self) -> None:
        self._bits.advance(-length_hint(self._unused))
        self._unused = iter(())
        self._start_drawing()
