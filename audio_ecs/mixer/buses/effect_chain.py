"""Keep one bus's running effects in step with its list of `Effect` components."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from operator import is_
from typing import Any, TypeVar, cast

import numpy as np

from audio_ecs.components.effects import Effect
from audio_ecs.dsp.block import new_block
from audio_ecs.dsp.effects.parts import Control, Level, Signal
from audio_ecs.dsp.effects.slot import ChainState, Lineup, Slot
from audio_ecs.mixer.buses.effect_kinds import EffectKind, kind_of
from audio_ecs.mixer.lock import MixerLock
from audio_ecs.native.structs import S, Struct, Table

A = TypeVar("A")
B = TypeVar("B")


def align(old: Sequence[A], new: Sequence[B], worth: Callable[[A, B], float]) -> list[tuple[A | None, B | None]]:
    """Merge two lists, keeping the order of each and pairing items for the greatest total worth. 0 forbids a pair."""
    best = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i, a in enumerate(old):
        for j, b in enumerate(new):
            best[i + 1][j + 1] = max(best[i][j + 1], best[i + 1][j], best[i][j] + worth(a, b))
    merged: list[tuple[A | None, B | None]] = []
    i, j = len(old), len(new)
    while i or j:
        if j and best[i][j] == best[i][j - 1]:
            j -= 1
            merged.append((None, new[j]))
        elif best[i][j] == best[i - 1][j]:
            i -= 1
            merged.append((old[i], None))
        else:
            i, j = i - 1, j - 1
            merged.append((old[i], new[j]))
    return merged[::-1]


class _ListSnapshot:
    """What a list of components held. It is checked every tick, and comparing dicts beats comparing dataclasses."""

    def __init__(self, items: list[Any]) -> None:
        self.items = items = list(items)
        self._live = live = [vars(item) for item in items]
        self._copies = copies = [fields.copy() for fields in live]
        self._lists = [
            (live[index], name, _ListSnapshot(value))
            for index, fields in enumerate(copies)
            for name, value in fields.items()
            if isinstance(value, list)
        ]

    def matches(self, items: list[Any]) -> bool:
        if len(items) != len(self.items) or not all(map(is_, items, self.items)):
            return False
        for fields, name, seen in self._lists:
            if not seen.matches(fields[name]):
                return False
        return self._live == self._copies


def _parts(state: Struct, wanted: type[S]) -> Iterator[S]:
    for name in type(state).__annotations__:
        value = getattr(state, name)
        for item in value if isinstance(value, Table) else [value]:
            if isinstance(item, wanted):
                yield item
            elif isinstance(item, Struct):
                yield from _parts(item, wanted)


class _Running:
    def __init__(self, effect: Effect, kind: EffectKind, sample_rate: float) -> None:
        self.kind, self.state = kind, kind.new_state(sample_rate)
        self.levels = list(_parts(self.state, Level))
        self.slot = Slot(
            kernel=kind.kernel.address,
            state=ctypes.addressof(self.state),
            controls=np.array([ctypes.addressof(control) for control in _parts(self.state, Control)], np.int64),
            keeps_time=kind.keeps_time,
            memory_frames=round(kind.memory_seconds * sample_rate) + 1,
            signal=Signal(dry=new_block(sample_rate), wet=new_block(sample_rate)),
            wanted=True,
        )
        self.effect = effect

    def follow(self, effect: Effect) -> None:
        self.effect = effect
        self.slot.mix.wanted = effect.mix
        self.kind.configure(effect, self.state)


class EffectChain:
    """Effects fade in and out. When some change places, those with the longest memory play on and the rest restart."""

    def __init__(self, sample_rate: float, mixer_lock: MixerLock) -> None:
        self._sample_rate, self._mixer_lock = sample_rate, mixer_lock
        self.state = ChainState(lineup=Lineup(slots=np.zeros(0, np.int64)), after_silence=True)
        self._in_use: list[object] = []  # what the mixer may be reading
        self._running: list[_Running] = []
        self._seen = _ListSnapshot([])
        self._fading = False

    def sync(self, effects: list[Effect], *, at_once: bool = False) -> None:
        """Follow the list, or raise and stay as before. With `at_once`, nothing glides, not even an earlier change."""
        if not self._seen.matches(effects):
            effects = list(effects)  # the game may be editing it on another thread
            kinds = [kind_of(effect) for effect in effects]
            self._seen = _ListSnapshot(effects)
            wanted = [pair for pair in zip(effects, kinds, strict=True) if not pair[0].bypass]
            self._line_up(self._rearranged(wanted), at_once)
        elif self._fading or at_once:
            self._line_up(self._running, at_once)

    def levels(self) -> list[float]:
        """Slow state, such as a compressor's reduction, for a saved game."""
        return [level.value for level in self._levels()]

    def restore_levels(self, values: list[float]) -> None:
        for level, value in zip(self._levels(), values, strict=False):
            # Through the mixer's lock, or a block under way would store its own level over this one.
            self._mixer_lock.write(level, Level(min(value, level.highest) if value > 0 else 0.0, level.highest))

    def _levels(self) -> list[Level]:
        return [level for running in self._running if running.slot.wanted for level in running.levels]

    def _rearranged(self, wanted: list[tuple[Effect, EffectKind]]) -> list[_Running]:
        playing = [running for running in self._running if running.slot.wanted]
        stays = {id(effect) for effect, _ in wanted} & {id(running.effect) for running in playing}

        def continues(old: _Running, new: tuple[Effect, EffectKind]) -> bool:
            # A new object takes over from one of its kind that has gone, so replacing a list keeps the tails.
            effect, kind = new
            takes_over = old.kind is kind and id(old.effect) not in stays and id(effect) not in stays
            return old.slot.wanted and (old.effect is effect or takes_over)

        def worth(old: _Running, new: tuple[Effect, EffectKind]) -> float:
            tie_break = 0.002 if old.effect == new[0] else 0.001
            return old.kind.memory_seconds + tie_break if continues(old, new) else 0.0

        if len(playing) == len(wanted) and all(map(continues, playing, wanted)):  # as in every tick of a sweep
            for running, (effect, _) in zip(playing, wanted, strict=True):
                running.follow(effect)
            return self._running

        pairs = align(self._running, wanted, worth)
        # Before anything changes, as building an effect is what can fail.
        lineup = [old or _Running(*cast(tuple[Effect, EffectKind], new), self._sample_rate) for old, new in pairs]
        for running, (_, new) in zip(lineup, pairs, strict=True):
            if new:
                running.follow(new[0])
            else:
                running.slot.wanted = False
        return lineup

    def _line_up(self, candidates: list[_Running], at_once: bool) -> None:
        kept = [one for one in candidates if one.slot.wanted or (one.slot.presence.value > 0 and not at_once)]
        if kept != self._running or at_once:
            slots = np.array([ctypes.addressof(running.slot) for running in kept], np.int64)
            lineup = Lineup(slots=slots, at_once=at_once or self.state.lineup.at_once)
            self._in_use.append((lineup, kept))
            self._mixer_lock.write(self.state.lineup, lineup)
            self._running, self._in_use = kept, self._in_use[-1:]
        self._fading = not all(running.slot.wanted for running in kept)
