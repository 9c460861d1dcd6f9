"""What a scene file holds besides the usual components."""

from dataclasses import KW_ONLY
from typing import Annotated

from audio_ecs.components.base import Component, component
from audio_ecs.components.bus import Bus, Snapshot
from audio_ecs.components.clips import ClipOrigin
from audio_ecs.components.cue import Cue
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.kinds import ListOf, MapOf, Maybe, Part, Text, fresh
from audio_ecs.components.music import MusicState, Piece
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.components.settings import VOICE_LIMIT, Settings
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spaces import Space
from audio_ecs.components.spatial import AudioListener

AUDIO_COMPONENTS = (AudioListener, AudioSource, MusicState, Footsteps, ReverbZone, AudioOccluder)


@component
class SceneTag(Component):
    """Names an entity in scene files. An entity that has one is saved even if it makes no sound."""

    name: Annotated[str | None, Maybe(Text())] = None


@component
class Setup(Component):
    """The sections of a scene that belong to no entity. Loading changes only what is given."""

    _: KW_ONLY
    max_voices: Annotated[int | None, Maybe(VOICE_LIMIT)] = None
    space: Annotated[Space | None, Maybe(Part(Space))] = None
    settings: Annotated[Settings | None, Maybe(Part(Settings))] = None
    clips: Annotated[dict[str, ClipOrigin], MapOf(Part(ClipOrigin), portable_keys=True)] = fresh(dict)
    cues: Annotated[dict[str, Cue], MapOf(Part(Cue), portable_keys=True)] = fresh(dict)
    music: Annotated[dict[str, Piece], MapOf(Part(Piece), portable_keys=True)] = fresh(dict)
    buses: Annotated[list[Bus], ListOf(Part(Bus))] = fresh(list)
    snapshots: Annotated[dict[str, Snapshot], MapOf(Part(Snapshot))] = fresh(dict)
