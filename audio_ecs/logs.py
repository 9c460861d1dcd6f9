"""The library's logger, and a way to say a thing once."""

import logging

log = logging.getLogger("audio_ecs")

_MOST_REMEMBERED = 1000


class Warnings:
    """Logs each message the first time only, as what goes wrong in one tick tends to in the next."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def once(self, message: str) -> None:
        if message not in self._said:
            if len(self._said) == _MOST_REMEMBERED:
                self._said.clear()
            self._said.add(message)
            log.warning("%s", message)
