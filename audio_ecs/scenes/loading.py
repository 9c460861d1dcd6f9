"""Apply a checked scene to the current world. Once it has begun, nothing here may fail."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import esper

from audio_ecs.components.base import write_quietly
from audio_ecs.components.bus import standard_buses
from audio_ecs.components.scene import AUDIO_COMPONENTS, SceneTag, Setup
from audio_ecs.components.spaces import Space2D
from audio_ecs.components.spatial import Transform
from audio_ecs.errors import SceneError, suggestion
from audio_ecs.scenes.live.loading import restore_live
from audio_ecs.scenes.plain import PLAYERS_OWN
from audio_ecs.scenes.reading import Plan
from audio_ecs.scenes.rewriting import Rewriter
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.music.stem import StemSound
from audio_ecs.systems.sounds.sound import EndReason
from audio_ecs.systems.sounds.sources import sources_of
from audio_ecs.systems.world.membership import entities_with, record_of
from audio_ecs.systems.world.worlds import World

Entities: TypeAlias = dict[str | int, int]
"""From a scene's names and ids to entities."""
Onto: TypeAlias = Mapping[Any, int] | bool


def apply_scene(
    plan: Plan, audio: AudioSystem, replace: bool, onto: Onto, heard: bool, file: os.PathLike[str] | None
) -> list[int]:
    """Returns each entity of the plan. `heard` says that this world is the one being played."""
    targets, world = _targets(plan, onto), audio.engine.settle()
    reused = {target: dict(record_of(target) or {}) for target in targets if target is not None}
    if replace:
        _clear_world(audio, world, reused, stop_music=heard and plan.live is not None)
    for entity in reused:
        _strip(entity, AUDIO_COMPONENTS)
    world.poll()  # so that a component which is put back counts as new
    if replace and heard and plan.live:
        _splice(audio, world)
    for bus in audio.mixer.buses if replace and plan.live else ():
        write_quietly(bus, "solo", False)  # or one that was added since the save would silence the rest
    rewriter = Rewriter(audio.engine.poses.own_type)
    apply_setup(plan, audio, rewriter, keep_view=True)

    entities = [
        create(saved) if target is None else _put_onto(target, saved, reused[target], audio, rewriter)
        for saved, target in zip(plan.entities, targets, strict=True)
    ]
    world.poll()
    if plan.live:
        ids = {saved.id: entity for saved, entity in zip(plan.entities, entities, strict=True)}
        restore_live(plan, plan.live, audio, world, ids, with_mixer=replace, heard=heard)
    sources_of(world).start_arrived()
    if file:
        remember(file, entities, world)
    return entities


def keys_to(entities: list[int], plan: Plan) -> Entities:
    pairs = list(zip(plan.entities, entities, strict=True))
    return {key: entity for saved, entity in pairs for key in (saved.name, saved.id) if key is not None}


def remember(path: os.PathLike[str], entities: list[int], world: World) -> None:
    """For `reload_scene`."""
    world.scenes[os.path.abspath(path)] = [(entity, record_of(entity) or {}) for entity in entities]


def create(saved: Any) -> int:
    components = saved.components
    if saved.name is not None or components.keys().isdisjoint(AUDIO_COMPONENTS):
        return esper.create_entity(*components.values(), SceneTag(saved.name))
    return esper.create_entity(*components.values())


def apply_setup(plan: Plan, audio: AudioSystem, rewriter: Rewriter, keep_view: bool) -> None:
    setup: Setup = plan.setup
    for clip in plan.clips:
        audio.clips.keep(clip, evictable=not (clip.name in setup.clips or audio.clips.is_pinned(clip.name)))
    for name, cue in setup.cues.items():
        audio.cues.by_name[name] = rewriter.rewrite(audio.cues.get(name), cue)
    for name, piece in setup.music.items():
        audio.pipeline.director.library.keep(name, rewriter.rewrite(audio.music.pieces.get(name), piece))
    audio.mixer.snapshots.update(setup.snapshots)
    tree = audio.mixer.tree
    for bus in setup.buses:
        audio.mixer.blends.pop(bus.name, None)
        if bus.name not in tree.nodes:
            tree.insert(bus)
        kept = tree.node(bus.name).bus
        usual = next((standard for standard in standard_buses() if standard.name == bus.name), bus)
        for name in bus.kinds.keys() - PLAYERS_OWN:
            write_quietly(kept, name, rewriter.rewrite(getattr(kept, name), vars(bus).get(name, getattr(usual, name))))
    tree.publish()
    if setup.max_voices:
        audio.max_voices = setup.max_voices
    if space := setup.space:
        if type(space) is not type(audio.space):
            audio.settings.doppler_scale = space.doppler_scale
        elif keep_view and isinstance(space, Space2D) and isinstance(audio.space, Space2D):
            space.view = audio.space.view  # the player's window doesn't go back to its old size
        audio.space = rewriter.rewrite(audio.space, space)
    if setup.settings:
        audio.settings = setup.settings


def _targets(plan: Plan, onto: Onto) -> list[int | None]:
    if isinstance(onto, bool):
        return _namesakes(plan) if onto else [None] * len(plan.entities)
    keys = {key for saved in plan.entities for key in (saved.name, saved.id) if key is not None}
    for key, entity in onto.items():
        if key not in keys:
            raise SceneError(f"onto: the scene has no entity {key!r}{suggestion(key, keys)}")
        if not (isinstance(entity, int) and esper.entity_exists(entity)):
            raise SceneError(f"onto: {key!r} is to go onto entity {entity!r}, which doesn't exist")
    targets = [onto.get(saved.name, onto.get(saved.id)) for saved in plan.entities]
    if len(taken := [target for target in targets if target is not None]) > len(set(taken)):
        raise SceneError("onto: two of the scene's entities would go onto the same one")
    return targets


def _namesakes(plan: Plan) -> list[int | None]:
    """By tag, or else by id. Ids shift when a level is built in another order, so no name gives way to one."""
    tags = {entity: esper.component_for_entity(entity, SceneTag).name for entity in entities_with([SceneTag])}
    named = {name: entity for entity, name in tags.items() if name is not None}

    def namesake(saved: Any) -> int | None:
        is_free = saved.id is not None and esper.entity_exists(saved.id) and tags.get(saved.id) is None
        return named.get(saved.name, saved.id if is_free else None)

    return list(map(namesake, plan.entities))


def _strip(entity: int, classes: Any) -> None:
    for cls in (record_of(entity) or {}).keys() & classes:
        esper.remove_component(entity, cls)


def remove(entity: int, audio: AudioSystem, keep_entity: bool = False) -> None:
    """Take away what a scene would hold. The entity goes too, unless it has other components."""
    saved = {*AUDIO_COMPONENTS, SceneTag, *audio.game_components.values()}
    if keep_entity or (record_of(entity) or {}).keys() - saved - {Transform}:
        _strip(entity, saved - {audio.engine.poses.own_type})
    else:
        esper.delete_entity(entity, immediate=True)


def _clear_world(audio: AudioSystem, world: World, reused: Mapping[int, object], stop_music: bool) -> None:
    sounds, director = audio.engine.sounds, audio.pipeline.director
    for bus in list(director.players) if stop_music else ():
        if director.active_states.get(bus, (world,))[0] is world:
            director.silence(bus)
    for instance in list(sounds.instances.values()):
        if instance.sound.world in (world, None) and not isinstance(instance.sound, StemSound):
            sounds.stop_instance(instance, EndReason.REMOVED, 0.0)
    for entity in entities_with([*AUDIO_COMPONENTS, SceneTag, *audio.game_components.values()]):
        remove(entity, audio, keep_entity=entity in reused)


def _splice(audio: AudioSystem, world: World) -> None:
    """Fade out all that plays ahead of time, so that the mixer's levels can jump to the saved ones unheard."""
    engine = audio.engine
    engine.pool.state.splice = all(home is world for home, _ in audio.pipeline.director.active_states.values())
    engine.sounds.flush()


def _put_onto(entity: int, saved: Any, before: dict[Any, Any], audio: AudioSystem, rewriter: Rewriter) -> int:
    own_type = audio.engine.poses.own_type
    for cls, value in saved.components.items():
        if cls is not Transform or Transform in before or own_type not in before:
            esper.add_component(entity, rewriter.rewrite(before.get(cls), value), type_alias=cls)
    if saved.name is not None:
        esper.add_component(entity, SceneTag(saved.name))
    return entity
