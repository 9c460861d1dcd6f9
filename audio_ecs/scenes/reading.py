"""From plain data to checked components and clips. Nothing here changes a world or an `AudioSystem`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import msgspec

from audio_ecs.assets.clip import Clip
from audio_ecs.components.base import Component
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.kinds import portable_name
from audio_ecs.components.music import MusicState
from audio_ecs.components.scene import Setup
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioError, SceneError, suggestion
from audio_ecs.mixer.buses.blending import EffectBlend
from audio_ecs.mixer.buses.tree import check_tree
from audio_ecs.scenes import format as saved
from audio_ecs.scenes.game_components import decode_own
from audio_ecs.scenes.plain import Decoder
from audio_ecs.systems.audio_system import AudioSystem


@dataclass
class Plan:
    """A scene that is ready to apply. Each entity's `components` are now objects, by their classes."""

    setup: Setup
    entities: list[Any]
    live: saved.Live | None
    blends: dict[str, EffectBlend] = field(default_factory=dict)
    sounded: set[str] = field(default_factory=set)
    """Names whose clips should be ready."""
    scored: set[str] = field(default_factory=set)
    """Names in music, whose clips load when they play."""
    unknown_components: set[str] = field(default_factory=set)
    clips: list[Clip] = field(default_factory=list)


def label(entity: saved.Entity, index: int) -> str:
    if entity.name is None:
        return f"entities[{index}]" if entity.id is None else f"entity {entity.id}"
    return f"entity {entity.name!r}"


def read_scene(data: Any, audio: AudioSystem, skip_unknown: bool = False) -> Plan:
    scene = _outline(data)
    sounded, scored = set[str](), set[str]()
    sounds, music = _noting(sounded), _noting(scored)
    sections = {name: value for name in Setup.kinds if (value := getattr(scene, name)) is not None}
    setup, decoders = Setup(), {"cues": sounds, "clips": Decoder(str)}
    for name, section in sections.items():
        try:
            setattr(setup, name, getattr(decoders.get(name, music).decode({name: section}, Setup), name))
        except AudioError as error:
            raise SceneError(str(error).removeprefix("Setup.")) from None
    if len({bus.name for bus in setup.buses}) < len(setup.buses):
        raise SceneError("buses: one is listed twice")
    for bus in setup.buses:
        if bus.name == "master" and "parent" not in vars(bus):
            bus.parent = None
    check_tree(audio.mixer.tree.buses() | {bus.name: bus for bus in setup.buses})

    plan = Plan(setup, scene.entities, scene.live, sounded=sounded, scored=scored)
    known, keys = saved.COMPONENTS | audio.game_components, set[object]()
    for index, entity in enumerate(plan.entities):
        components = {}
        try:
            for name, fields in entity.components.items():
                cls = known.get(name)
                if name in saved.COMPONENTS:
                    components[cls] = (music if cls is MusicState else sounds).decode(fields, saved.COMPONENTS[name])
                elif cls:
                    components[cls] = decode_own(fields, cls)
                elif skip_unknown and not suggestion(name, known, or_all=False):
                    plan.unknown_components.add(name)
                else:
                    raise SceneError(f"{name!r} is no audio component, nor registered{suggestion(name, known)}")
            for key in (entity.id, entity.name):
                if key in keys and key is not None:
                    raise SceneError(f"another entity has the {'name' if key is entity.name else 'id'} {key!r}")
                keys.add(key)
        except AudioError as error:
            raise SceneError(f"{label(entity, index)}: {error}") from None
        entity.components = components
    if plan.live:
        try:
            _read_live(plan, plan.live, sounds)
        except AudioError as error:
            raise SceneError(f"live: {error}") from None
    return plan


def _noting(names: set[str]) -> Decoder:
    @cache
    def note(name: str) -> str:
        names.add(portable_name(name))
        return name

    return Decoder(note)


def _outline(data: Any) -> Any:
    version = data.get("version") if isinstance(data, dict) else None
    if version is None:
        raise SceneError(f'this is not a scene, which starts {{"version": {saved.VERSION}, "entities": [...')
    if type(version) in (int, float) and version > saved.VERSION:
        raise SceneError(f"its version is {version}, and this audio_ecs reads up to {saved.VERSION}; upgrade it")
    if isinstance(data.get("entities"), list) and len(data["entities"]) > saved.MOST_ENTITIES:
        raise SceneError(f"it has {len(data['entities'])} entities, and the limit is {saved.MOST_ENTITIES}")
    try:
        return msgspec.convert(data | {"version": 1} if version == 1.0 else data, saved.Scene, str_keys=True)
    except msgspec.ValidationError as error:
        raise SceneError(_explained(str(error), data)) from None


def _explained(message: str, data: Any) -> str:
    """Add the entity's name and the nearest field to one of msgspec's messages."""
    within = re.search(r"\$\.entities\[(\d+)]", message)
    if unknown := re.search("unknown field `(.*?)`", message):
        sections = saved.Section.__subclasses__() if "$.live" in message else [saved.Entity if within else saved.Scene]
        message += suggestion(unknown[1], {name for section in sections for name in section.__struct_encode_fields__})
        if within and unknown[1] in saved.COMPONENTS:
            message += f' ({unknown[1]} belongs inside "components")'
    entity = data["entities"][int(within[1])] if within else None
    return f"entity {entity['name']!r}: {message}" if isinstance(entity, dict) and "name" in entity else message


def sound_states(live: saved.Live) -> Iterator[saved.SoundState]:
    yield from live.sounds
    yield from (stem for player in live.music for deck in player.decks for stem in deck.stems)


def _make_names_portable(live: saved.Live) -> None:
    """A game saved on Windows may have backslashes in them. Components see to their own."""
    live.absent = list(map(portable_name, live.absent))
    live.cues = {portable_name(name): state for name, state in live.cues.items()}
    for state in (state for state in sound_states(live) if state.clip or state.cue):
        state.cue, clip = state.cue and portable_name(state.cue), state.clip
        state.clip = list(map(portable_name, clip)) if isinstance(clip, list) else clip and portable_name(clip)
    entries: list[saved.EntryState | None] = [bookmark.entry for bookmark in live.bookmarks.values()]
    for player in live.music:
        player.programme = player.programme and portable_name(player.programme)
        entries += [
            player.change.entry if player.change else None,
            *(deck.entry for deck in player.decks),
        ]
    for entry in filter(None, entries):
        entry.programme, entry.track = portable_name(entry.programme), portable_name(entry.track)


def _read_live(plan: Plan, live: saved.Live, decoder: Decoder) -> None:
    by_id = {entity.id: entity.components for entity in plan.entities}

    def require(entity: int, cls: type[Component] | None) -> None:
        if entity not in by_id or (cls and cls not in by_id[entity]):
            raise SceneError(f"there is no entity {entity}{f' with {cls.__name__}' if cls else ''}")

    _make_names_portable(live)
    playing = set[int]()
    for state in sound_states(live):
        if state.source is not None:
            state.source = decoder.decode(state.source, AudioSource)  # type: ignore[assignment]
        elif state.entity is None or state.entity in playing:
            raise SceneError("each sound needs a source, or an entity of its own")
        else:
            require(state.entity, AudioSource)
            playing.add(state.entity)
        if state.follow is not None:
            require(state.follow, None)
        if state.clip:
            plan.sounded.update([state.clip] if isinstance(state.clip, str) else state.clip)
    for player in live.music:
        if player.entity is not None:
            require(player.entity, MusicState)
        if any(stem.source is None for deck in player.decks for stem in deck.stems):
            raise SceneError("each stem needs a source")
    plan.blends = {name: decoder.decode(bus.blend, EffectBlend) for name, bus in live.buses.items() if bus.blend}


def build_clips(plan: Plan, audio: AudioSystem, again: list[str]) -> list[str]:
    """Make the clips that aren't loaded as the scene has them, and those named `again`. Returns any problems."""
    library, setup = audio.clips, plan.setup
    names = {*setup.cues, *audio.cues}
    if plan.live:  # what couldn't play when it was saved doesn't keep a game from loading
        names.update(plan.live.absent, (name for name in setup.music if not library.exists(name)))
    wanted = {name: library.origin_of(name) for name in sorted(plan.sounded - names)}
    for name, origin in setup.clips.items():
        is_file = origin.in_memory and name not in library and library.exists(name)
        wanted[name] = replace(origin, file=name) if is_file else origin
    missing = {name: origin for name, origin in wanted.items() if name not in library or library[name].origin != origin}
    plan.clips, problems = library.build_all({name: library.origin_of(name) for name in again} | missing)
    for name in missing.keys() - setup.clips.keys():
        if not library.exists(name) and (hint := suggestion(name, [*setup.clips, *names], or_all=False)):
            problems = [problem + hint * (str(library.path_of(name)) in problem) for problem in problems]
    for name in sorted(plan.scored - names - wanted.keys() - setup.music.keys() - audio.music.pieces.keys()):
        if not library.exists(name):
            problems.append(f"Can't load {library.path_of(name)}: no such file{suggestion(name, setup.music)}")
    return problems


def unknown_buses(plan: Plan, audio: AudioSystem) -> list[str]:
    buses, setup = {bus.name for bus in (*audio.mixer.buses, *plan.setup.buses)}, plan.setup
    users = [(f"cue {name!r}", cue.defaults.get("bus")) for name, cue in setup.cues.items()]
    users += [(f"snapshot {name!r}", bus) for name, snapshot in setup.snapshots.items() for bus in snapshot.buses]
    users += [
        (f"{label(entity, index)}: {cls.__name__}.bus", part.bus)
        for index, entity in enumerate(plan.entities)
        for cls, part in entity.components.items()
        if cls in (AudioSource, MusicState, Footsteps) and part.bus not in buses
    ]
    return [f"{who}: unknown bus {bus!r}{suggestion(bus, buses)}" for who, bus in users if bus and bus not in buses]
