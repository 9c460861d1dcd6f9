"""Read a scene for the command line, where the game's own components and clips are unknown."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyglm import glm

from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spaces import Space
from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.scenes.api import load_plan, reload_plan, with_clips
from audio_ecs.scenes.files import naming, read_json
from audio_ecs.scenes.loading import Entities
from audio_ecs.scenes.reading import Plan, build_clips, label, read_scene, unknown_buses
from audio_ecs.spatial.placing import SILENT_AT
from audio_ecs.systems.audio_system import AudioSystem


def _read(file: Path, audio: AudioSystem) -> Plan:
    return read_scene(read_json(file), audio, skip_unknown=True)


def open_scene(path: Path, audio: AudioSystem, again: bool = False) -> Entities:
    with naming(path) as file:
        plan = _read(file, audio)
        return reload_plan(plan, audio, file) if again else load_plan(with_clips(plan, audio), audio, file=file)


def _oddities(parts: dict[type, Any], plan: Plan) -> Iterator[str]:
    source = parts.get(AudioSource)
    if source and source.cone_outer < source.cone_inner:
        yield "cone_outer is narrower than cone_inner, so it has no effect; set both"
    for shape in filter(None, (parts.get(ReverbZone), parts.get(AudioOccluder))):
        if Transform not in parts and not plan.unknown_components:
            yield f"its {type(shape).__name__} is ignored without a Transform"


def _all_out_of_range(entities: list[dict[type, Any]], space: Space) -> bool:
    ears = [parts[Transform].position for parts in entities if AudioListener in parts and Transform in parts]
    sources = [(parts[Transform], parts[AudioSource]) for parts in entities if {Transform, AudioSource} <= parts.keys()]
    return bool(ears and sources) and all(
        source.spatial
        and glm.distance(place.position, ear) > SILENT_AT * (source.max_distance or space.distances(source.loop)[1])
        for place, source in sources
        for ear in ears[:8]
    )


def check_scene(path: Path, audio: AudioSystem) -> tuple[Plan, list[str], list[str]]:
    """The scene, what would keep it from loading, and what looks amiss. Raises if it isn't valid."""
    with naming(path) as file:
        plan = _read(file, audio)
    warnings = [
        f"{name} is no audio component, so the game must register it" for name in sorted(plan.unknown_components)
    ]
    everything = [entity.components for entity in plan.entities]
    placed = any(Transform in parts and AudioSource in parts and parts[AudioSource].spatial for parts in everything)
    if placed and not any(AudioListener in parts and parts[AudioListener].active for parts in everything):
        warnings.append("there is no listener, so positioned sounds are silent")

    for index, entity in enumerate(plan.entities):
        warnings += [f"{label(entity, index)}: {oddity}" for oddity in _oddities(entity.components, plan)]
    if _all_out_of_range(everything, plan.setup.space or audio.space):
        warnings.append('every source is out of the listener\'s range; if positions are in pixels, set "space"')

    clips = [f"missing clip: {problem}" for problem in build_clips(plan, audio, [])]
    buses = unknown_buses(plan, audio)
    return (plan, clips, buses + warnings) if plan.live else (plan, clips + buses, warnings)
