"""`audio.stats`: how the engine is doing."""

from dataclasses import dataclass

from pyglm import glm

from audio_ecs.mixer.state import NOBODY
from audio_ecs.output.base import DeviceStatus
from audio_ecs.output.device import DeviceOutput
from audio_ecs.systems.engine import Engine


@dataclass(frozen=True)
class Stats:
    """The figures of one moment.

    Attributes:
        real_voices: Sounds that have a voice. A delayed one takes a spare voice early.
        virtual_voices: Sounds that have none: stolen, inaudible, paused or loading.
        steals: How often a sound has lost its voice to another.
        underruns: How often the device or a stream ran dry, or mixing fell behind real time.
        dropped_events: Events that were lost because 65,536 more came with no tick.
        clip_bytes: The memory of decoded audio.
        mixer_load: The part of real time that mixing takes, on whichever thread.
        processor_seconds: The last tick's time in each processor.
        latency: About how many seconds pass between mixing a frame and hearing it.
        listeners: The position and rotation of each.
    """

    real_voices: int
    virtual_voices: int
    total_voices: int
    steals: int
    underruns: int
    dropped_events: int
    loaded_clips: int
    clip_bytes: int
    mixer_load: float
    processor_seconds: dict[str, float]
    latency: float
    device: DeviceStatus
    listeners: list[tuple[glm.vec3, glm.quat]]


def collect_stats(engine: Engine, processor_seconds: dict[str, float]) -> Stats:
    pool, output, clips = engine.pool, engine.output, list(engine.clips)
    slots = pool.table.memory["slot"][pool.state.allocated[: pool.state.allocated_count]]
    real = 0 if engine.sounds.closed else int((slots != NOBODY).sum())
    total = len(engine.sounds.instances)
    return Stats(
        real_voices=real,
        virtual_voices=total - real,
        total_voices=total,
        steals=pool.state.steals,
        underruns=pool.mixer.starved_streams + (output.underruns if isinstance(output, DeviceOutput) else 0),
        dropped_events=engine.dropped_events,
        loaded_clips=len(clips),
        clip_bytes=sum(clip.memory_bytes for clip in clips),
        mixer_load=pool.mixer.load,
        processor_seconds=processor_seconds,
        latency=engine.latency,
        device=output.status,
        listeners=[(glm.vec3(position), glm.quat(rotation)) for position, rotation in engine.listeners.poses],
    )
