"""Decide which clips to unload, among those that were loaded only because a sound named them."""

import itertools
from collections.abc import Callable

from audio_ecs.assets.clip import Clip, ClipKey, names_in

_MOST_STREAMS = 8
"""A stream takes little memory but holds a file open, so these are counted too."""


class Budget:
    def __init__(self) -> None:
        self.limit_bytes = 128_000_000
        self.evictable: dict[ClipKey, Clip] = {}
        self.needs_check = False
        self.next_use = itertools.count(1).__next__
        self._sizes: dict[ClipKey, int] = {}
        self._bytes = self._streams = self._checked_at = 0

    def add(self, key: ClipKey, clip: Clip, evictable: bool) -> None:
        self.remove(key)
        self._sizes[key] = size = clip.memory_bytes
        self._bytes += size
        if evictable:
            self.evictable[key] = clip
            self._streams += clip.streamed
        self.note_use(clip)

    def remove(self, key: ClipKey) -> None:
        self._bytes -= self._sizes.pop(key, 0)
        if clip := self.evictable.pop(key, None):
            self._streams -= clip.streamed

    def note_use(self, clip: Clip) -> None:
        clip.last_used = self.next_use()
        self.needs_check = self._bytes > self.limit_bytes or self._streams > _MOST_STREAMS

    def evict(self, names_in_use: Callable[[], set[str]], unload: Callable[[ClipKey], None]) -> None:
        """Least recently used first. One that was asked for since the last check is about to play, so it stays."""
        in_use, self.needs_check = names_in_use() if self.evictable else set(), False
        idle = [(key, clip) for key, clip in self.evictable.items() if in_use.isdisjoint(names_in(key))]
        for key, clip in sorted(idle, key=lambda pair: pair[1].last_used):
            if self._bytes > self.limit_bytes or (clip.streamed and self._streams > _MOST_STREAMS):
                if clip.last_used > self._checked_at:
                    self.needs_check = True
                else:
                    unload(key)
        self._checked_at = self.next_use()
