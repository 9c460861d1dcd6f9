"""Refuse a write such as `audio.volume = 0`, which would be stored and never heard."""

from typing import TYPE_CHECKING, ClassVar

from audio_ecs.errors import UnknownFieldError


class Sealed:
    """After `_seal`, it takes no new attribute. A game's own subclass still does."""

    _advice: ClassVar[str]
    _sealed = False

    def _seal(self) -> None:
        self._sealed = type(self).__module__.startswith("audio_ecs.")

    if not TYPE_CHECKING:  # or type checkers would let any name through

        def __setattr__(self, name, value):
            if self._sealed and not hasattr(self, name):
                raise UnknownFieldError(f"{type(self).__name__} has no {name!r} to set; {self._advice}")
            object.__setattr__(self, name, value)
