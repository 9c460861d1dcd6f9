"""Keep one bus's running effects in step with its list of `Effect` components."""

import copy
import ctypes
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np

from audio_ecs.components.effects import Effect
from audio_ecs.dsp.block import new_block
from audio_ecs.dsp.effects.parts import Control, Level, Signal
from audio_ecs.dsp.effects.slot import ChainState, Lineup, Slot
from audio_ecs.dsp.structs import S, Struct, Table
from audio_ecs.mixer.effect_kinds import EffectKind, kind_of
from audio_ecs.mixer.gate import Gate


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
            has_levels=bool(self.levels),
            memory_frames=round(kind.memory_seconds * sample_rate) + 1,
            signal=Signal(dry=new_block(sample_rate), wet=new_block(sample_rate)),
            wanted=True,
        )
        self.follow(effect)

    def follow(self, effect: Effect) -> None:
        self.effect = effect
        self.slot.mix.wanted = effect.mix
        self.kind.configure(effect, self.state)


class EffectChain:
    """Effects fade in and out. One that moves along the chain fades out where it was, and starts afresh."""

    def __init__(self, sample_rate: float, gate: Gate) -> None:
        self._sample_rate, self._gate = sample_rate, gate
        self.state = ChainState(lineup=Lineup(slots=np.zeros(0, np.int64)), after_silence=True)
        self._lineup = Lineup()
        self._running: list[_Running] = []
        self._seen: list[Effect] = []
        self._fading = False

    def sync(self, effects: list[Effect], *, at_once: bool = False) -> None:
        """Follow the list, or raise and stay as before. With `at_once`, nothing glides."""
        if effects != self._seen:
            kinds = [kind_of(effect) for effect in effects]
            self._seen = copy.deepcopy(effects)
            self._rearrange([pair for pair in zip(effects, kinds, strict=True) if not pair[0].bypass], at_once)
        elif self._fading:
            self._line_up(self._running, False)

    def levels(self) -> list[float]:
        """Slow state, such as a compressor's reduction, for a saved game."""
        return [level.value for level in self._levels()]

    def restore_levels(self, values: list[float]) -> None:
        for level, value in zip(self._levels(), values, strict=False):
            level.value = min(max(value, 0.0), level.highest)

    def _levels(self) -> list[Level]:
        return [level for running in self._running if running.slot.wanted for level in running.levels]

    def _rearrange(self, wanted: list[tuple[Effect, EffectKind]], at_once: bool) -> None:
        # A new object takes over from one of its kind that has gone, so replacing a list keeps the tails.
        stays = {id(effect) for effect, _ in wanted} & {id(old.effect) for old in self._running if old.slot.wanted}
        before = [
            old.slot.wanted and (id(old.effect) if id(old.effect) in stays else old.kind) for old in self._running
        ]
        after = [id(effect) if id(effect) in stays else kind for effect, kind in wanted]
        lineup: list[_Running] = []
        for change, old_start, old_end, start, end in SequenceMatcher(None, before, after, False).get_opcodes():
            old = self._running[old_start:old_end]
            lineup += old
            if change == "equal":
                for running, (effect, _) in zip(old, wanted[start:end], strict=True):
                    running.follow(effect)
            else:
                for running in old:
                    running.slot.wanted = False
                lineup += [_Running(effect, kind, self._sample_rate) for effect, kind in wanted[start:end]]
        self._line_up(lineup, at_once)

    def _line_up(self, candidates: list[_Running], at_once: bool) -> None:
        kept = [one for one in candidates if one.slot.wanted or (one.slot.presence.value > 0 and not at_once)]
        if kept != self._running or at_once:
            slots = np.array([ctypes.addressof(running.slot) for running in kept], np.int64)
            lineup = Lineup(slots=slots, at_once=at_once)
            self._gate.write(self.state.lineup, lineup)
            self._lineup, self._running = lineup, kept
        self._fading = not all(running.slot.wanted for running in kept)
