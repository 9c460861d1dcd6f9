"""Every error the library raises."""

from bisect import bisect
from collections.abc import Iterable
from difflib import get_close_matches

_MOST_COMPARED = 40


class AudioError(Exception):
    """The root of every error raised by audio_ecs."""


class AudioValueError(AudioError, ValueError):
    """An argument or a field was given a value it can't take."""


class UnknownFieldError(AudioError, AttributeError, TypeError):
    """A component was given a field it doesn't have."""


class ClipError(AudioError):
    """A clip is missing, damaged, too large or in a format that can't be decoded."""


class DeviceError(AudioError):
    """An output device can't be opened."""


class SceneError(AudioError):
    """A scene can't be saved or loaded."""


class Speller:
    """Finds the known name that was meant. Among many, it compares only those that start or end most alike."""

    def __init__(self, known: Iterable[str]) -> None:
        self._names = {name.lower(): name for name in sorted(map(str, known))}
        self._forwards, self._backwards = sorted(self._names), sorted(name[::-1] for name in self._names)

    def suggest(self, name: object) -> str:
        typed, candidates = str(name).lower(), self._forwards
        if len(candidates) > _MOST_COMPARED:
            by_end = (other[::-1] for other in _around(self._backwards, typed[::-1]))
            candidates = [*_around(candidates, typed), *by_end]
        nearest = get_close_matches(typed, candidates, n=1)
        return f"; did you mean {self._names[nearest[0]]!r}?" if nearest else ""


def _around(names: list[str], name: str) -> list[str]:
    place = bisect(names, name)
    return names[max(place - _MOST_COMPARED // 4, 0) : place + _MOST_COMPARED // 4]


def suggestion(name: object, known: Iterable[str], or_all: bool = True) -> str:
    """The end of a message about an unknown name: the nearest known one, or else the choices."""
    choices = sorted(map(str, known))
    listed = f"; choose from {', '.join(choices)}" if or_all and 0 < len(choices) <= 12 else ""
    return Speller(choices).suggest(name) or listed
