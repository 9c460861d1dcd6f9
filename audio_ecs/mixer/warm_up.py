"""Compile what every game needs before a device starts, and say so if that takes a while."""

import threading

from audio_ecs.logs import log
from audio_ecs.mixer import choosing, feed, gate, placing, publishing, readback, render, spatial

_NOTICE_SECONDS = 1.5


def compile_core(live: bool) -> None:
    """Effects, reverb and HRTF compile when they are first used."""
    notice = threading.Timer(
        _NOTICE_SECONDS, log.warning, ["audio_ecs is compiling its mixer; later runs start at once"]
    )
    notice.start()
    try:
        for function in (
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
            *((feed.on_device, feed.push) if live else ()),
        ):
            function.compile()
    finally:
        notice.cancel()
