"""Every error the library raises."""

from collections.abc import Iterable
from difflib import get_close_matches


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


def suggestion(name: object, known: Iterable[str], or_all: bool = True) -> str:
    """The end of a message about an unknown name: the nearest known one, or else the choices."""
    choices = sorted(map(str, known))
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"; did you mean {by_lower_case[nearest[0]]!r}?"
    return f"; choose from {', '.join(choices)}" if or_all and 0 < len(choices) <= 12 else ""
