"""Learn which entities have changed without looking at all of them, which is three times as fast with 10,000.

esper keeps a set of entities for each type of component, and calls its `add` or `discard` whenever one comes, goes or
is replaced. Here those sets are swapped for ones that keep a log. If esper replaces one, we look at every entity.
"""

from collections.abc import Collection, Sequence
from typing import Any

import esper

_LARGE = 200
"""With fewer members, looking at each is quick, and esper's tables are left alone."""
_KEPT_ENTRIES = 4096


class _LoggingSet(set[int]):
    def __init__(self, entities: Any = ()) -> None:
        super().__init__(entities)
        self.log: list[int] = []
        self.dropped = 0  # from the start of the log

    def add(self, entity: int) -> None:
        set.add(self, entity)
        self._note(entity)

    def discard(self, entity: Any) -> None:
        set.discard(self, entity)
        self._note(entity)

    def __reduce__(self) -> tuple[Any, ...]:
        return set, (list(self),)

    def _note(self, entity: int) -> None:
        self.log.append(entity)
        if len(self.log) == 2 * _KEPT_ENTRIES:
            del self.log[:_KEPT_ENTRIES]
            self.dropped += _KEPT_ENTRIES


class ChangeSet:
    """Follows one type of component, and the types that hold the positions of its entities."""

    def __init__(self, types: Sequence[type]) -> None:
        self._types = types
        self._marks: list[tuple[_LoggingSet | None, int]] = []

    def mark(self, member_count: int) -> None:
        """Count changes from now on."""
        self._marks = list(map(_end_of_log, self._types)) if member_count >= _LARGE else []

    def since_mark(self, members: Collection[int]) -> set[int] | None:
        """The entities that may have changed, or None if the logs can't tell."""
        if not self._marks:
            return None
        changed = {entity for entity in esper._dead_entities if entity in members}
        for kind, (entities, read) in zip(self._types, self._marks, strict=True):
            if esper._components.get(kind) is not entities or (entities is not None and read < entities.dropped):
                return None
            if entities is not None:
                log = entities.log[read - entities.dropped :]
                changed.update(log if kind is self._types[0] else filter(members.__contains__, log))
        return changed


def _end_of_log(kind: type) -> tuple[_LoggingSet | None, int]:
    entities = esper._components.get(kind)
    if entities is None:
        return None, 0
    if not isinstance(entities, _LoggingSet):
        entities = esper._components[kind] = _LoggingSet(entities)
    return entities, entities.dropped + len(entities.log)
