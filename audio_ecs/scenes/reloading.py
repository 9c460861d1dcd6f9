"""Bring the entities of a scene that is playing into line with its edited file."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any

import esper

from audio_ecs.components.base import Component
from audio_ecs.components.scene import AUDIO_COMPONENTS, SceneTag
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import Transform
from audio_ecs.scenes.loading import apply_setup, create, remember, remove
from audio_ecs.scenes.reading import Plan
from audio_ecs.scenes.rewriting import Rewriter
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.sounds.sound import Sound
from audio_ecs.systems.world.membership import Record, is_alive

Likeness = Callable[[str | None, Record], Hashable]


def _by_name(name: str | None, _: Record) -> Hashable:
    return name


def _by_clip(_: str | None, components: Record) -> Hashable:
    source = components.get(AudioSource)
    return repr(source.clip) if source else frozenset(components.keys() & AUDIO_COMPONENTS)


def _by_clip_and_position(name: str | None, components: Record) -> Hashable:
    return _by_clip(name, components), components[Transform].position.to_bytes() if Transform in components else None


def reconcile(plan: Plan, audio: AudioSystem, file: os.PathLike[str]) -> list[int]:
    """Returns each entity of the plan."""
    world = audio.engine.settle()
    old = {entity: record for entity, record in world.scenes.get(os.path.abspath(file), []) if is_alive(entity, record)}
    matches: dict[int, int] = {}
    likeness: Likeness
    for likeness in (_by_name, _by_clip_and_position, _by_clip):
        alike: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        taken = set(matches.values())
        for entity, record in old.items():
            if entity not in taken:
                alike[likeness(record[SceneTag].name if SceneTag in record else None, record)].append(entity)
        alike.pop(None, None)
        for index, saved in enumerate(plan.entities):
            if index not in matches and (candidates := alike.get(likeness(saved.name, saved.components))):
                matches[index] = candidates.popleft()

    apply_setup(plan, audio, Rewriter(None), keep_view=False)
    audio.engine.sounds.swap_clips({clip.name for clip in plan.clips})
    for entity in old.keys() - matches.values():
        remove(entity, audio)
    sources = world.having(AudioSource).members
    for index, entity in matches.items():
        _update(entity, old[entity], plan.entities[index], sources[entity].state if entity in sources else None, audio)
    entities = [matches[index] if index in matches else create(saved) for index, saved in enumerate(plan.entities)]
    world.reread_static_poses()
    remember(file, entities, world)
    return entities


def _update(entity: int, record: Record, saved: Any, sound: Sound | None, audio: AudioSystem) -> None:
    wanted = saved.components | {SceneTag: SceneTag(saved.name)}
    for cls in (record.keys() & {Transform, *AUDIO_COMPONENTS, *audio.game_components.values()}) - wanted.keys():
        esper.remove_component(entity, cls)
    for cls, value in wanted.items():
        current = record.get(cls)
        if not isinstance(current, Component):
            esper.add_component(entity, Rewriter(audio.engine.poses.own_type).rewrite(current, value))
            continue
        names = set(value.kinds)
        if sound and cls is AudioSource:
            names -= (sound.cue_defaults or {}).keys() - vars(value).keys()
            if sound.playing_when_added == value.playing and current.clip == value.clip:  # type: ignore[attr-defined]
                names.remove("playing")
            sound.playing_when_added = value.playing
        for name in names:
            if getattr(current, name) != getattr(value, name):
                setattr(current, name, getattr(value, name))
