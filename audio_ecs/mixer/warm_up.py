"""The kernels that every game needs. Effects, reverb, walls and HRTF compile when they are first used."""

from audio_ecs.dsp.compiler import Compiled
from audio_ecs.mixer import choosing, feed, gate, placing, publishing, rate_bridge, readback, render, spatial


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
