"""Move a bus from one chain of effects to another over a time."""

import copy
import dataclasses
from dataclasses import KW_ONLY
from typing import Annotated, Any

from audio_ecs.components.base import Component, component
from audio_ecs.components.bus import Effects
from audio_ecs.components.effects import Effect
from audio_ecs.components.kinds import Seconds, Whole
from audio_ecs.mixer.buses.effect_chain import align
from audio_ecs.mixer.buses.effect_kinds import kind_of


@component
class EffectBlend(Component):
    """Two chains of the same shape. Of the effects that end with no mix, the first `leaving` are then dropped."""

    _: KW_ONLY
    start: Effects
    end: Effects
    leaving: Annotated[int, Whole(0)]
    seconds: Seconds
    elapsed: Seconds = 0.0


def plan_blend(chain: list[Effect], target: list[Effect], seconds: float) -> tuple[list[Effect], EffectBlend]:
    """The chain to play meanwhile, which keeps the running effects, and the blend that drives it."""
    for effect in (*chain, *target):
        kind_of(effect)
    pairs = align(chain, target, _differ_in_numbers)
    if any(effect.mix == 0 for effect in target):  # which must not be taken for one that is leaving
        pairs.sort(key=lambda pair: pair[1] is not None)
    working: list[Effect] = []
    end: list[Effect] = []
    for old, new in pairs:
        if old:
            # A copy is what fades out, as the game may use its own object again, or have it in another place.
            reusable = new and sum(effect is old for effect in chain) == 1
            working.append(old if reusable else copy.deepcopy(old))
            end.append(copy.deepcopy(new) if new else _unheard(old))
        elif new:
            working.append(_unheard(new))
            end.append(copy.deepcopy(new))
    leaving = len(working) - len(target)
    return working, EffectBlend(start=copy.deepcopy(working), end=end, leaving=leaving, seconds=seconds)


def step_blend(blend: EffectBlend, chain: list[Effect]) -> bool:
    """Set the chain to where the blend has got. Returns whether it is over, or the game has edited the chain."""
    if not _differ_in_numbers(chain, blend.start) or not _differ_in_numbers(chain, blend.end):
        return True
    over = blend.elapsed >= blend.seconds
    _interpolate(chain, blend.start, blend.end, 1.0 if over else blend.elapsed / blend.seconds)
    if over:
        unheard = [index for index, effect in enumerate(blend.end) if effect.mix == 0]
        for index in reversed(unheard[: blend.leaving]):
            del chain[index]
    return over


def _unheard(effect: Effect) -> Effect:
    return dataclasses.replace(copy.deepcopy(effect), mix=0.0)


def _differ_in_numbers(a: Any, b: Any) -> bool:
    """Whether one can be turned into the other by moving numbers alone."""
    if type(a) is not type(b):
        return False
    if isinstance(a, list):
        return len(a) == len(b) and all(map(_differ_in_numbers, a, b))
    if isinstance(a, Component):
        return all(_differ_in_numbers(getattr(a, name), getattr(b, name)) for name in a.kinds)
    return isinstance(a, float) or bool(a == b)


def _interpolate(live: list[Any], starts: list[Any], ends: list[Any], part: float) -> None:
    for item, start, end in zip(live, starts, ends, strict=True):
        for name in item.kinds:
            a, b = getattr(start, name), getattr(end, name)
            if isinstance(a, list):
                _interpolate(getattr(item, name), a, b, part)
            elif a != b:
                value = a * (b / a) ** part if name.endswith("_hz") and a * b > 0 else a + (b - a) * part
                setattr(item, name, b if part == 1 else min(max(value, min(a, b)), max(a, b)))
