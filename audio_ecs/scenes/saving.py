"""From the current world to plain data."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from audio_ecs.components.base import Component
from audio_ecs.components.clips import ClipOrigin
from audio_ecs.components.kinds import portable_name
from audio_ecs.components.recipe import Recipe, Synth
from audio_ecs.components.scene import AUDIO_COMPONENTS, SceneTag, Setup
from audio_ecs.components.settings import Settings
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import Transform
from audio_ecs.errors import AudioError, SceneError
from audio_ecs.scenes.format import COMPONENTS, MOST_ENTITIES, VERSION, Live
from audio_ecs.scenes.game_components import encode_own
from audio_ecs.scenes.live.saving import capture_live
from audio_ecs.scenes.plain import Encoder
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.world.membership import entities_with, record_of
from audio_ecs.systems.world.worlds import World


def capture_scene(audio: AudioSystem, live: bool) -> dict[str, Any]:
    """The caller holds the lock."""
    world, used = audio.engine.settle(), set[str]()
    rename = cache(_portable_names(audio, used))
    encoder = Encoder(rename)
    state = capture_live(audio, world, encoder, rename) if live else None
    followed = {sound.follow for sound in state.sounds if sound.follow is not None} if state else set()
    entities = _entities(audio, world, encoder, followed, live)
    setup = encoder.encode(_setup(audio), Setup)

    # A clip that is just its file or synth needs no declaration, nor does one from memory that nothing names.
    files, clips = Encoder(lambda file: _relative(audio.clips.assets, file)), {}
    for clip in sorted(audio.clips, key=lambda clip: clip.name):
        recipe = Recipe(clip.name) if clip.name in tuple(Synth) else None
        implied = clip.origin == (ClipOrigin(recipe=recipe) if recipe else ClipOrigin(file=clip.name))
        if not implied and (clip.name in used or not clip.origin.in_memory):
            clips[rename(clip.name)] = {k: v for k, v in files.encode(clip.origin, ClipOrigin).items() if v is not None}
    scene = {"version": VERSION, **setup, **({"clips": clips} if clips else {}), "entities": entities}
    if state:
        named = used - audio.cues.keys() - audio.music.pieces.keys()
        state.absent = sorted(
            rename(name) for name in named if name in audio.clips.damaged or not audio.clips.exists(name)
        )
        text = msgspec.json.encode(state)
        try:
            msgspec.json.decode(text, type=Live)
        except msgspec.ValidationError as error:
            raise SceneError(f"its live state would not load again: {error}") from None
        scene["live"] = msgspec.json.decode(text)
    return scene


def _relative(assets: Path, file: str) -> str:
    file = portable_name(file)
    same_drive = os.path.isabs(file) and Path(file).drive.lower() == assets.drive.lower()
    return Path(os.path.relpath(file, assets)).as_posix() if same_drive else file


def _portable_names(audio: AudioSystem, used: set[str]) -> Callable[[str], str]:
    def rename(name: str) -> str:
        used.add(name)
        is_file = name not in audio.cues and name not in audio.music.pieces and audio.clips.origin_of(name).file == name
        return _relative(audio.clips.assets, name) if is_file else str(name)

    return rename


def _setup(audio: AudioSystem) -> Setup:
    settings = Settings(**{name: getattr(audio.settings, name) for name in Settings.kinds})
    return Setup(
        max_voices=audio.max_voices,
        space=audio.space,
        settings=settings,
        cues=dict(audio.cues),
        music=dict(audio.music.pieces),
        buses=audio.mixer.buses,
        snapshots=audio.mixer.snapshots,
    )


def _entities(audio: AudioSystem, world: World, encoder: Encoder, followed: set[int], live: bool) -> list[Any]:
    poses, sources = audio.engine.poses, world.having(AudioSource).members
    names: dict[type, str] = {cls: name for name, cls in (COMPONENTS | audio.game_components).items()}
    own = set(audio.game_components.values())
    ids = sorted(entities_with([*AUDIO_COMPONENTS, SceneTag, *own]) | followed)
    if len(ids) > MOST_ENTITIES:
        raise SceneError(f"there are {len(ids)} entities to save, and the limit is {MOST_ENTITIES}")
    entities, named = [], dict[str, int]()
    for entity in ids:
        record, components = record_of(entity) or {}, {}
        if poses.own_type in record and poses.own_type not in own:
            record = record | {Transform: poses.copy_of(record[poses.own_type])}
        try:
            for cls, value in record.items():
                if cls is AudioSource:
                    sound = sources[entity].state
                    components["AudioSource"] = fields = encoder.encode(value, cls, sound.cue_defaults)
                    fields.pop("playing", None)
                    if not (value.playing if live else sound.playing_when_added):
                        fields["playing"] = False
                elif cls in own:
                    components[names[cls]] = encode_own(value, cls)
                elif cls in names and isinstance(value, Component):
                    components[names[cls]] = encoder.encode(value, cls)
        except AudioError as error:
            raise SceneError(f"entity {entity}: {error}") from None
        name = record[SceneTag].name if SceneTag in record else None
        if name is None:
            entities.append({"id": entity, "components": components})
        elif named.setdefault(name, entity) == entity:
            entities.append({"id": entity, "name": name, "components": components})
        else:
            raise SceneError(f"entities {named[name]} and {entity} are both named {name!r}")
    return entities
