"""`audio.cues`: turn a cue's name into a clip, a volume and a pitch."""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.base import checked, write_quietly
from audio_ecs.components.cue import Cue, CueOrder, WhenFull
from audio_ecs.components.kinds import FileOrName, Part, portable_name
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError, suggestion
from audio_ecs.logs import Warnings
from audio_ecs.systems.sounds.events import EndReason
from audio_ecs.systems.sounds.sound import Instance, Sound

_DEEPEST_NESTING = 8


@dataclass
class CueHistory:
    last_picks: dict[str, int] = field(default_factory=dict)  # by switch; "" is the plain variants
    starts: list[float] = field(default_factory=list)  # the latest, and any others that a cooldown still heeds
    runs: WeakKeyDictionary[Instance, None] = field(default_factory=WeakKeyDictionary)  # oldest first


class Cues(MutableMapping[str, Cue]):
    """The cues by name, as a dict. Their fields are live."""

    def __init__(self, clips: ClipLibrary, random: np.random.Generator, warnings: Warnings) -> None:
        self._clips, self._random, self._warnings = clips, random.random, warnings
        self.by_name: dict[str, Cue] = {}
        self.histories: dict[str, CueHistory] = {}

    def add(self, name: str, cue: Cue) -> Cue:
        """Name a cue, and load its clips now. Cues that it picks from must be added first."""
        name = checked("name", FileOrName(), name)
        checked("cue", Part(Cue), cue).check_all()
        for variant in cue.names():
            if variant == name or variant not in self.by_name:
                self._clips.fetch(variant, wait=True)
        self.by_name[name] = cue
        return cue

    def __setitem__(self, name: str, cue: Cue) -> None:
        self.add(name, cue)

    def __getitem__(self, name: str) -> Cue:
        return self.by_name[_key(name)]

    def __delitem__(self, name: str) -> None:
        del self.by_name[_key(name)]
        self.histories.pop(_key(name), None)

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    # The rest is for the engine.

    def history(self, name: str) -> CueHistory:
        return self.histories.get(name) or self.histories.setdefault(name, CueHistory())

    def apply_defaults(self, sound: Sound) -> None:
        """Fill in the fields that the source doesn't set, in place of those from an earlier cue."""
        source = sound.source
        remove_defaults(source, sound.cue_defaults)
        sound.cue_defaults = None
        cue = self.by_name.get(source.clip) if type(source.clip) is str else None
        if cue and cue.defaults:
            unset = (name for name in cue.defaults if name not in vars(source))
            sound.cue_defaults = {name: AudioSource.check_field(name, cue.defaults[name]) for name in unset}
            for name, value in sound.cue_defaults.items():
                write_quietly(source, name, value)

    def admit(self, name: str, run: Instance, now: float) -> dict[Instance, float] | None:
        """The runs that must now make way and when, or None if this one is refused. Limits count from each start."""
        cue, history, source = self.by_name[name], self.history(name), run.sound.source
        run.due = due = max(now, (now if source.start_at is None else source.start_at) + source.delay)
        if not (cue.cooldown or cue.max_instances):
            history.starts = [due]
            return {}
        going = [old for old in history.runs if _is_going(old, now)]
        planned = {old.due for old in going}
        starts = [start for start in history.starts if now - cue.cooldown < start <= now or start in planned]
        if any(abs(due - start) < cue.cooldown - 1e-9 for start in starts):
            return None
        going.append(run)
        excess = _crowded_out(going, cue.max_instances, now) if cue.max_instances else {}
        if excess and cue.when_full is WhenFull.REFUSE:
            return None
        history.runs, history.starts = WeakKeyDictionary(dict.fromkeys(going)), [*starts, due]
        return excess

    def pick(self, name: str, switch: str | None = None, run: Instance | None = None) -> str:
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


def _key(name: str) -> str:
    """As with a dict, a key of another type is merely absent."""
    return portable_name(name) if isinstance(name, str) else name


def _is_going(run: Instance, now: float) -> bool:
    if run.sound.run is not run:
        return False
    return run.reason is EndReason.FINISHED or (run.makes_way_at is not None and run.makes_way_at > now)


def _crowded_out(runs: list[Instance], most: int, now: float) -> dict[Instance, float]:
    """Go through the starts in order of time. At each, the oldest that sound make way."""
    excess: dict[Instance, float] = {}
    sounding: list[Instance] = []
    for run in sorted(runs, key=lambda run: run.due):
        if run.due > now:
            sounding = [old for old in sounding if _lasts_until(old, run)]
        sounding.append(run)
        if len(sounding) > most:
            excess[sounding.pop(0)] = run.due
    return excess


def _lasts_until(run: Instance, later: Instance) -> bool:
    """One that has yet to get its clip is taken to be as long as the other."""
    source, clip = run.sound.source, run.clip or later.clip
    if run.makes_way_at is not None and run.makes_way_at <= later.due:
        return False
    if source.loop or source.paused or clip is None:
        return True
    return (later.due - run.due) * source.pitch * run.pitch_scale < clip.duration


def remove_defaults(source: AudioSource, cue_defaults: dict[str, Any] | None) -> None:
    """Unset the fields that came from a cue, unless the game has written them since."""
    for name, value in cue_defaults.items() if cue_defaults else ():
        if vars(source).get(name) is value:
            del vars(source)[name]
