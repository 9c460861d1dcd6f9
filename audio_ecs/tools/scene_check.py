"""Read a scene for the command line, where the game's own components and clips are unknown."""

from pathlib import Path

from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.errors import suggestion
from audio_ecs.scenes.api import load_plan, reload_plan, with_clips
from audio_ecs.scenes.files import naming, read_json
from audio_ecs.scenes.loading import Entities
from audio_ecs.scenes.reading import Plan, build_clips, label, read_scene
from audio_ecs.systems.audio_system import AudioSystem


def _read(file: Path, audio: AudioSystem) -> Plan:
    return read_scene(read_json(file), audio, skip_unknown=True)


def open_scene(path: Path, audio: AudioSystem, again: bool = False) -> Entities:
    with naming(path) as file:
        plan = _read(file, audio)
        return reload_plan(plan, audio, file) if again else load_plan(with_clips(plan, audio), audio, file=file)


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

    buses = {bus.name for bus in (*audio.mixer.buses, *plan.setup.buses)}
    users = [(f"cue {name!r}", cue.defaults.get("bus")) for name, cue in plan.setup.cues.items()]
    users += [(f"snapshot {name!r}", bus) for name, snapshot in plan.setup.snapshots.items() for bus in snapshot.buses]
    for index, entity in enumerate(plan.entities):
        users += [(label(entity, index), getattr(part, "bus", None)) for part in entity.components.values()]
    warnings += [
        f"{who}: unknown bus {bus!r}{suggestion(bus, buses)}" for who, bus in users if bus and bus not in buses
    ]
    return plan, [f"missing clip: {problem}" for problem in build_clips(plan, audio, [])], warnings
