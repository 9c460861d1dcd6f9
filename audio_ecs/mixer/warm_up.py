"""The kernels that every game needs, and those that compile only for a game that uses them."""

from collections.abc import Iterable
from contextlib import suppress

from audio_ecs.components.effects import Effect
from audio_ecs.dsp import binaural, head_grid, reverb
from audio_ecs.dsp.compiler import Compiled
from audio_ecs.dsp.effects.slot import run_chain
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer import (
    choosing,
    feed,
    gate,
    placing,
    publishing,
    rate_bridge,
    readback,
    render,
    shapes,
    spatial,
    walls,
)
from audio_ecs.mixer.effect_kinds import kind_of

HEAD_KERNELS: list[Compiled] = [binaural.add_voice, binaural.finish_bus, head_grid.look_up]
ZONE_KERNELS: list[Compiled] = [shapes.weigh, reverb.reverberate_callback]
WALL_KERNELS: list[Compiled] = [walls.measure_walls, choosing.thin_out]


def core_kernels(live: bool) -> list[Compiled]:
    return [
        render.mix_block,
        render.mix_into,
        render.reroute,
        gate.copy_between_blocks,
        placing.place,
        placing.place_listeners,
        choosing.choose,
        spatial.compute_gains,
        publishing.publish,
        readback.read_back,
        *((feed.push, rate_bridge.convert) if live else ()),
    ]


def effect_kernels(effects: Iterable[Effect]) -> list[Compiled]:
    kernels: list[Compiled] = []
    for effect in effects:
        with suppress(AudioValueError):  # its bus reports it
            kind = kind_of(effect)
            kernels += [run_chain, kind.kernel, *kind.helpers]
    return kernels
