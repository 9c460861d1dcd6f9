"""`audio.cues`: turn a cue's name into a clip, a volume and a pitch."""

import math
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.base import checked, write_quietly
from audio_ecs.components.cue import Cue, CueOrder, WhenFull
from audio_ecs.components.kinds import Part, Text
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError, suggestion
from audio_ecs.logs import Warnings
from audio_ecs.systems.events import EndReason
from audio_ecs.systems.sound import Run, Sound

_DEEPEST_NESTING = 8


@dataclass
class CueHistory:
    last_picks: dict[str, int] = field(default_factory=dict)  # by switch; "" is the plain variants
    last_start: float = -math.inf
    runs: WeakKeyDictionary[Run, None] = field(default_factory=WeakKeyDictionary)  # oldest first


class Cues(MutableMapping[str, Cue]):
    """The cues by name, as a dict. Their fields are live."""

    def __init__(self, clips: ClipLibrary, random: np.random.Generator, warnings: Warnings) -> None:
        self._clips, self._random, self._warnings = clips, random.random, warnings
        self.by_name: dict[str, Cue] = {}
        self.histories: dict[str, CueHistory] = {}

    def add(self, name: str, cue: Cue) -> Cue:
        """Name a cue, and load its clips now. Cues that it picks from must be added first."""
        name = checked("name", Text(), name)
        checked("cue", Part(Cue), cue).check_all()
        for variant in cue.names():
            if variant == name or variant not in self.by_name:
                self._clips.fetch(variant, wait=True)
        self.by_name[name] = cue
        return cue

    def __setitem__(self, name: str, cue: Cue) -> None:
        self.add(name, cue)

    def __getitem__(self, name: str) -> Cue:
        return self.by_name[name]

    def __delitem__(self, name: str) -> None:
        del self.by_name[name]
        self.histories.pop(name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    # The rest is for the engine.

    def history(self, name: str) -> CueHistory:
        return self.histories.get(name) or self.histories.setdefault(name, CueHistory())

    def lend_defaults(self, sound: Sound) -> None:
        """Fill in the fields that the source doesn't set, in place of those from an earlier cue."""
        source = sound.source
        take_back_defaults(source, sound.lent)
        sound.lent = None
        cue = self.by_name.get(source.clip) if type(source.clip) is str else None
        if cue and cue.defaults:
            unset = (name for name in cue.defaults if name not in vars(source))
            sound.lent = {name: AudioSource.check_field(name, cue.defaults[name]) for name in unset}
            for name, value in sound.lent.items():
                write_quietly(source, name, value)

    def admit(self, name: str, run: Run, now: float) -> list[Run] | None:
        """The runs that must make way for this one, or None if it is refused. Limits count from when each starts."""
        cue, history, source = self.by_name[name], self.history(name), run.sound.source
        run.due = due = max(now, (now if source.start_at is None else source.start_at) + source.delay)
        excess: list[Run] = []
        if cue.cooldown or cue.max_instances:
            going = [old for old in history.runs if old.sound.run is old and old.reason is EndReason.FINISHED]
            starts = [history.last_start, *(old.due for old in going)]
            if any(abs(due - start) < cue.cooldown - 1e-9 for start in starts):
                return None
            if cue.max_instances:
                rivals = [old for old in going if max(due, old.due) <= now or _overlaps(old, due)]
                excess = rivals[: max(0, len(rivals) + 1 - cue.max_instances)]
            if excess and cue.when_full is WhenFull.REFUSE:
                return None
            history.runs = WeakKeyDictionary(dict.fromkeys([*going, run]))
        history.last_start = due
        return excess

    def pick(self, name: str, switch: str | None = None, run: Run | None = None) -> str:
        """The clip that a name stands for this time. A run also takes on the cues' volume and pitch."""
        for _ in range(_DEEPEST_NESTING):
            cue = self.by_name.get(name)
            if cue is None:
                return name
            if run:
                run.volume_scale *= self._within(*cue.volume)
                run.pitch_scale *= self._within(*cue.pitch)
            picker, name = name, self._variant(name, cue, switch)
            if name == picker:  # a cue may share the name of its clip
                return name
        raise AudioValueError(f"cue {name!r} picks itself, or cues are nested over {_DEEPEST_NESTING} deep")

    def _within(self, low: float, high: float) -> float:
        return low if low == high else low + (high - low) * self._random()

    def _variant(self, name: str, cue: Cue, switch: str | None) -> str:
        key = switch if switch and switch in cue.switches else ""
        if switch and cue.switches and not key:
            self._warnings.once(f"cue {name!r} has no switch {switch!r}{suggestion(switch, cue.switches)}")
        if not (key or cue.variants):
            key = next(iter(cue.switches), "")
        variants, picks = cue.switches[key] if key else cue.variants, self.history(name).last_picks
        count, last = len(variants), picks.get(key)
        if not count:
            raise AudioValueError(f"cue {name!r} has no variants")
        if count == 1 or cue.order is CueOrder.SEQUENCE:
            index = 0 if last is None else last + 1
        else:
            index = int(self._random() * count) if last is None else last + 1 + int(self._random() * (count - 1))
        picks[key] = index % count
        variant = variants[index % count]
        return variant if type(variant) is str else str(AudioSource.check_field("clip", variant))


def _overlaps(old: Run, due: float) -> bool:
    """Whether it would sound together with one of its own length that starts then."""
    source = old.sound.source
    if source.loop or source.paused or old.clip is None:
        return True
    return abs(due - old.due) * source.pitch * old.pitch_scale < old.clip.duration


def take_back_defaults(source: AudioSource, lent: dict[str, Any] | None) -> None:
    """Unset the fields that came from a cue, unless the game has written them since."""
    for name, value in lent.items() if lent else ():
        if vars(source).get(name) is value:
            del vars(source)[name]
