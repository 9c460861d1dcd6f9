"""`audio.cues`: turn a cue's name into a clip, a volume and a pitch."""

import itertools
import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from audio_ecs.assets.clip import Clip
from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.base import checked, write_quietly
from audio_ecs.components.cue import Cue, WhenFull
from audio_ecs.components.kinds import FileOrName, Part, portable_name
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError, suggestion
from audio_ecs.logs import Warnings
from audio_ecs.spatial.rows import Fields
from audio_ecs.systems.sounds.randomness import Randomness
from audio_ecs.systems.sounds.sound import EndReason, Instance, Sound

_DEEPEST_NESTING = 8


_due = attrgetter("due")


@dataclass
class CueHistory:
    last_picks: dict[str, int] = field(default_factory=dict)  # by switch; "" is the plain variants
    instances: list[Instance] = field(default_factory=list)  # of a cue with limits, in the order in which they start
    last_start: float = -math.inf  # among those that aren't in that list
    longest: float = 0.0  # the seconds that the longest in that list lasts


class Cues(MutableMapping[str, Cue]):
    """The cues by name, as a dict. Their fields are live."""

    def __init__(self, clips: ClipLibrary, random: Randomness, warnings: Warnings) -> None:
        self._clips, self._random, self._warnings = clips, random, warnings
        self.by_name: dict[str, Cue] = {}
        self.histories: defaultdict[str, CueHistory] = defaultdict(CueHistory)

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

    def apply_defaults(self, sound: Sound) -> None:
        """Fill in the fields that the source doesn't set, in place of those from an earlier cue."""
        source = sound.source
        if sound.cue_defaults:
            remove_defaults(source, sound.cue_defaults)
            sound.cue_defaults = None
        cue = self.by_name.get(source.clip) if type(source.clip) is str else None
        if cue and cue.defaults:
            unset = (name for name in cue.defaults if name not in vars(source))
            sound.cue_defaults = {name: AudioSource.check_field(name, cue.defaults[name]) for name in unset}
            for name, value in sound.cue_defaults.items():
                write_quietly(source, name, value)

    def admit(self, name: str, instance: Instance, now: float) -> dict[Instance, float] | None:
        """The instances that must make way for this one, and when; None if it is refused."""
        cue, history, source = self.by_name[name], self.histories[name], instance.sound.source
        due = now if source.start_at is None and not source.delay else _start_time(source, now)
        if not (cue.cooldown or cue.max_instances):
            history.last_start = due
            return {}
        instance.due = due
        if cue.cooldown and _is_cooling_down(history, due, cue.cooldown - 1e-9, now):
            return None
        excess = _crowded_out(history, instance, cue.max_instances, now) if cue.max_instances else {}
        if excess and cue.when_full is WhenFull.REFUSE:
            return None
        instance.cue = name
        return excess

    def schedule(self, instance: Instance, name: str) -> None:
        """Count an instance towards its cue's limits, until it is forgotten."""
        history = self.histories[name]
        if not history.instances:
            history.longest = 0.0
        self.note_length(instance, name)
        insort(history.instances, instance, key=_due)

    def note_length(self, instance: Instance, name: str) -> None:
        """Also after a write that may make it last longer."""
        self.histories[name].longest = max(self.histories[name].longest, _length(instance, instance.clip))

    def forget(self, instance: Instance, name: str, now: float) -> None:
        history = self.histories.get(name, CueHistory())
        with suppress(ValueError):
            del history.instances[
                history.instances.index(instance, bisect_left(history.instances, instance.due, key=_due))
            ]
            if history.last_start < instance.due <= now:
                history.last_start = instance.due

    def pick(self, name: str, switch: str | None = None, fields: Fields | None = None) -> str:
        """The clip that a name stands for this time. The cues' volume and pitch go into `fields`."""
        for _ in range(_DEEPEST_NESTING):
            cue = self.by_name.get(name)
            if cue is None:
                return name
            if fields is not None:
                (softest, loudest), (lowest, highest), draw = cue.volume, cue.pitch, self._random.fraction
                fields.volume_scale *= softest if softest == loudest else softest + (loudest - softest) * draw()
                fields.pitch_scale *= lowest if lowest == highest else lowest + (highest - lowest) * draw()
            picker, name = name, self._variant(name, cue, switch)
            if name == picker:  # a cue may share the name of its clip
                return name
        raise AudioValueError(f"cue {name!r} picks itself, or cues are nested over {_DEEPEST_NESTING} deep")

    def _variant(self, name: str, cue: Cue, switch: str | None) -> str:
        key, variants = "", cue.variants
        if cue.switches:
            if switch and switch not in cue.switches:
                self._warnings.once(f"cue {name!r} has no switch {switch!r}{suggestion(switch, cue.switches)}")
            key = switch if switch and switch in cue.switches else "" if variants else next(iter(cue.switches))
            variants = cue.switches[key] if key else variants
        picks, count = self.histories[name].last_picks, len(variants)
        if not count:
            raise AudioValueError(f"cue {name!r} has no variants")
        last = picks.get(key)
        if count == 1 or cue.order == "sequence":
            index = 0 if last is None else last + 1
        elif last is None:
            index = int(self._random.fraction() * count)
        else:  # any but the last
            index = last + 1 + int(self._random.fraction() * (count - 1))
        picks[key] = index % count
        variant = variants[index % count]
        return variant if type(variant) is str else str(AudioSource.check_field("clip", variant))


def _key(name: str) -> str:
    """As with a dict, a key of another type is merely absent."""
    return portable_name(name) if isinstance(name, str) else name


def _is_going(instance: Instance, now: float) -> bool:
    if instance.sound.instance is not instance:
        return False
    return instance.reason is EndReason.FINISHED or (instance.makes_way_at is not None and instance.makes_way_at > now)


def _start_time(source: AudioSource, now: float) -> float:
    return max(now, (now if source.start_at is None else source.start_at) + source.delay)


def _is_cooling_down(history: CueHistory, due: float, cooldown: float, now: float) -> bool:
    instances = history.instances
    near = instances[
        bisect_right(instances, due - cooldown, key=_due) : bisect_left(instances, due + cooldown, key=_due)
    ]
    return due - cooldown < history.last_start <= now or any(old.due <= now or _is_going(old, now) for old in near)


def _crowded_out(history: CueHistory, new: Instance, most: int, now: float) -> dict[Instance, float]:
    """Go through the starts around the new one in order of time. At each, the oldest that sound make way."""
    instances = history.instances
    begun, place = bisect_right(instances, now, key=_due), bisect_right(instances, new.due, key=_due)
    earliest = max(begun, bisect_left(instances, new.due - history.longest, key=_due))
    before = (instances[index] for index in reversed(range(earliest, place)))
    overlapping = list(itertools.islice((old for old in before if _is_going(old, now) and _lasts(old, new)), most))
    after = (instances[index] for index in range(place, len(instances)))
    excess: dict[Instance, float] = {}
    sounding: list[Instance] = []
    for instance in itertools.chain(instances[:begun], reversed(overlapping), [new], after):
        if not _is_going(instance, now):
            continue
        if instance.due > now:
            sounding = [old for old in sounding if _lasts(old, instance)]
        if instance.due > new.due and new not in sounding:
            break
        sounding.append(instance)
        if len(sounding) > most:
            excess[sounding.pop(0)] = instance.due
    return excess


def _length(instance: Instance, clip: Clip | None) -> float:
    source, fields = instance.sound.source, instance.sound._columns
    speed = source.pitch * (1.0 if fields is None else fields.pitch_scale)
    return math.inf if source.loop or source.paused or clip is None or not speed else clip.duration / speed


def _lasts(instance: Instance, later: Instance) -> bool:
    """Whether it still sounds when the other starts. If it has no clip yet, it is taken to have the other's."""
    if instance.makes_way_at is not None and instance.makes_way_at <= later.due:
        return False
    return later.due - instance.due < _length(instance, instance.clip or later.clip)


def remove_defaults(source: AudioSource, cue_defaults: dict[str, Any] | None) -> None:
    """Unset the fields that came from a cue, unless the game has written them since."""
    for name, value in cue_defaults.items() if cue_defaults else ():
        if vars(source).get(name) is value:
            del vars(source)[name]
