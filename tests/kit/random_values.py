"""Ordinary, extreme and wrong values for any field, drawn from its kind, so that a new field needs no edit here."""

import copy
import math

from pyglm import glm

import audio_ecs as a
from audio_ecs.components import kinds
from audio_ecs.scenes.plain import subtypes

CLIPS = ["one", "two", "short", "loud", "tiny_loop", "beep", "file.wav", "stream.wav", "long.wav"]
CUES = ["cue", "other_cue"]
PIECES = ["track", "other_track", "playlist", "score"]
BUSES = ["master", "sfx", "music", "music", "voice", "ui", "extra", "other_extra"]
WORDS = ["ground", "ice", "calm"]
MISSING = ["missing.wav", "junk.wav"]
JUNK = [None, "", "?", "\0", -1, 0, 1e-320, 1e300, 10**30, math.nan, math.inf, True, [], [[]], {}, {"?": 1}, [1, 2]]

_ORDINARY = [0, 0.001, 0.02, 0.1, 0.25, 0.5, 1, 1, 2, 5, 30, 120, 900]
_EXTREME = [1e-300, 1e-40, 1e-9, 1e-5, 64, 1e4, 1e9, -1e-9, -1e4]
_FAR = [1e-30, 1e-6, 1e6, 1e18, -1e19, 3e38, math.inf, math.nan]
_BUS_FIELDS = {"bus", "parent", "by", "buses"}
_MUSIC_FIELDS = {"track", "next", "tracks"}


class Values:
    """`wildness` is the share of values that are extreme."""

    def __init__(self, random, wildness):
        self.random, self.wildness, self.pick = random, wildness, random.choice

    def chance(self, share):
        return self.random.random() < share

    def wild(self):
        return self.chance(self.wildness)

    def junk(self):
        return copy.deepcopy(self.pick(JUNK))

    def number(self, low=0.0, high=1e9):
        if self.wild():
            return min(max(self.pick([low, high, *_EXTREME]), low), high)
        fitting = [number for number in _ORDINARY if low <= number <= high]
        if len(fitting) < 2:
            return self.random.uniform(low, high)
        return self.pick(fitting[: self.pick([9, 9, 99])])

    def coordinate(self):
        return self.pick(_FAR) if self.wild() and self.chance(0.3) else self.pick([0, 0, 1, -1, 0.3, 4, -20, 160])

    def vector(self):
        return glm.vec3(self.coordinate(), self.coordinate(), self.coordinate())

    def name(self, field="clip"):
        if self.wild() and self.chance(0.4):
            return self.pick(MISSING + CUES + PIECES)
        return self.pick(CLIPS + (PIECES * 3 if field in _MUSIC_FIELDS else CUES * 2))

    def word(self, field):
        return self.pick(BUSES if field in _BUS_FIELDS else WORDS)

    def of(self, kind, field):
        some = range(self.pick([0, 1, 2, 3] if self.wild() else [1, 2, 3]))
        match kind:
            case kinds.Number():
                return self.number(kind.low, kind.high)
            case kinds.Whole():
                return int(self.number(kind.low, kind.high))
            case kinds.Text():
                return self.word(field)
            case kinds.FileOrName():
                return self.name(field)
            case kinds.Choice():
                return self.pick(list(kind.options))
            case kinds.Coordinates():
                return self.vector()
            case kinds.Quaternion():
                return glm.quat(self.coordinate(), *self.vector())
            case kinds.Maybe():
                return None if self.chance(0.2) else self.of(kind.kind, field)
            case kinds.Part():
                return self.component(kind.base)
            case kinds.SomeFields():
                return self.fields(kind.base, kind.barred)
            case kinds.Interval():
                return sorted(self.of(kind.kind, field) for _ in range(2))
            case kinds.OneOrMore() if self.chance(0.85):
                return self.of(kind.kind, field)
            case kinds.ListOf() | kinds.OneOrMore():
                return [self.of(kind.kind, field) for _ in some]
            case kinds.MapOf():
                return {self.word(field): self.of(kind.kind, field) for _ in some}
        return self.chance(0.25 if field in ("paused", "muted", "solo") else 0.6)

    def fields(self, cls, barred=()):
        share = self.pick([0.05, 0.15, 0.4])
        names = [name for name in cls.kinds if name not in barred and self.chance(share)]
        return {name: self.of(cls.kinds[name], name) for name in names}

    def component(self, base, *also):
        """With its required fields, and those named."""
        cls = self.pick(list(subtypes(base).values()) or [base])
        for _ in range(5):
            try:
                return cls(**self.fields(cls) | {n: self.of(cls.kinds[n], n) for n in (*cls._required, *also)})
            except a.AudioValueError as error:
                refusal = error
        raise refusal

    def edit(self, target, cls=None):
        """Write one field, or change what it holds in place."""
        field = self.pick(list((cls or target).kinds))
        kind, value = (cls or target).kinds[field], getattr(target, field)
        if self.wild() and self.chance(0.2):
            setattr(target, field, self.junk())
        elif self.chance(0.5) or not isinstance(value, glm.vec3 | list | dict):
            setattr(target, field, self.of(kind, field))
        elif isinstance(value, glm.vec3):
            value[self.pick(range(3))] = self.coordinate()
        else:
            self._edit_collection(value, self.of(kind, field))

    def _edit_collection(self, value, other):
        keys = list(value if isinstance(value, dict) else range(len(value)))
        if keys and self.chance(0.6):
            key = self.pick(keys)
            if hasattr(value[key], "kinds"):
                self.edit(value[key])
            elif self.wild():
                value[key] = self.junk()
            else:
                del value[key]
        elif isinstance(value, dict):
            value.update(other)
        else:
            value += other if isinstance(other, list) else [other]

    def mutate(self, data):
        """Damage plain data in one to three places, often with what stands elsewhere in it."""
        data = copy.deepcopy(data)
        for _ in range(self.pick([1, 1, 2, 3])):
            places = list(_places(data.get("live") if self.chance(0.6) else None)) or list(_places(data))
            holder, key = self.pick(places)
            value, (other, other_key) = holder[key], self.pick(places)
            if self.chance(0.15):
                del holder[key]
            elif self.chance(0.15):
                holder[key] = self.junk() if self.chance(0.5) else copy.deepcopy(other[other_key])
            elif isinstance(value, bool):
                holder[key] = not value
            elif isinstance(value, int):
                holder[key] = self.pick([0, 1, value + 1, value - 1, 2**30, 2**53])
            elif isinstance(value, float):
                holder[key] = self.pick([0.0, 1.0, -1.0, -value, 1e6, 3e38, *_EXTREME])
            elif isinstance(value, str):
                holder[key] = self.pick(CLIPS + CUES + PIECES + BUSES + MISSING)
            elif isinstance(value, list):
                value += copy.deepcopy(value[:1])
            elif isinstance(value, dict) and isinstance(other, dict):
                value[other_key] = copy.deepcopy(other[other_key])
        return data


def _places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield data, key
        yield from _places(value)
