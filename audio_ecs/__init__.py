"""Game audio for esper worlds."""

import importlib
from typing import TYPE_CHECKING

from audio_ecs import install_check  # noqa: F401
from audio_ecs.assets.clip import Clip
from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.bus import Bus, BusSnapshot, Ducking, Snapshot
from audio_ecs.components.cue import Cue, CueOrder, WhenFull
from audio_ecs.components.effects import (
    Band,
    BandPass,
    BandShape,
    Chorus,
    Compressor,
    Delay,
    Distortion,
    Effect,
    Equalizer,
    HighPass,
    Limiter,
    LowPass,
)
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.music import (
    Intensity,
    MusicLevel,
    MusicState,
    Piece,
    Playlist,
    PlaylistMode,
    Score,
    Stem,
    Sync,
    TempoChange,
    Track,
)
from audio_ecs.components.occluder import AudioOccluder
from audio_ecs.components.recipe import Recipe, Synth
from audio_ecs.components.reverb import Reverb, ReverbParameters, ReverbPreset, ReverbZone
from audio_ecs.components.scene import SceneTag
from audio_ecs.components.settings import Settings
from audio_ecs.components.source import AudioSource, Falloff, OnFinish
from audio_ecs.components.spaces import SideView, Space, Space3D, TopDown
from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.errors import AudioError, AudioValueError, ClipError, DeviceError, SceneError, UnknownFieldError
from audio_ecs.mixer.buses.mixer import Meter, Mixer
from audio_ecs.output.backend import DeviceInfo, list_devices
from audio_ecs.output.base import DeviceState, DeviceStatus
from audio_ecs.output.device import DeviceOutput
from audio_ecs.output.offline import OfflineOutput
from audio_ecs.systems.acoustics.queries import Acoustics, BinauralCues, Occlusion
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.inspection.explanation import Explanation
from audio_ecs.systems.inspection.stats import Stats
from audio_ecs.systems.music.controls import Music
from audio_ecs.systems.sounds.cues import Cues
from audio_ecs.systems.sounds.events import (
    AudioEvent,
    Bar,
    Beat,
    DeviceChanged,
    Foot,
    Footfall,
    Footstep,
    SoundEnded,
    TrackChanged,
)
from audio_ecs.systems.sounds.footsteps import Walkers
from audio_ecs.systems.sounds.sound import EndReason, Sound
from audio_ecs.systems.world.positions import PositionFrom

# Scenes are slow to import, and a game's first sound doesn't need them.
_ON_FIRST_USE = {
    **dict.fromkeys(["load_scene", "reload_scene", "save_scene", "scene_from_data", "scene_to_data"], "scenes.api"),
    **dict.fromkeys(["load_preferences", "save_preferences"], "scenes.preferences"),
    "register_component": "scenes.game_components",
    "scene_schema": "scenes.schema",
}

if TYPE_CHECKING:
    from audio_ecs.scenes.api import load_scene, reload_scene, save_scene, scene_from_data, scene_to_data
    from audio_ecs.scenes.game_components import register_component
    from audio_ecs.scenes.preferences import load_preferences, save_preferences
    from audio_ecs.scenes.schema import scene_schema
else:

    def __getattr__(name):
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
        return found

    def __dir__():
        return sorted({*globals(), *_ON_FIRST_USE})


__all__ = [
    "Acoustics",
    "AudioError",
    "AudioEvent",
    "AudioListener",
    "AudioOccluder",
    "AudioSource",
    "AudioSystem",
    "AudioValueError",
    "Band",
    "BandPass",
    "BandShape",
    "Bar",
    "Beat",
    "BinauralCues",
    "Bus",
    "BusSnapshot",
    "Chorus",
    "Clip",
    "ClipError",
    "ClipLibrary",
    "Compressor",
    "Cue",
    "CueOrder",
    "Cues",
    "Delay",
    "DeviceChanged",
    "DeviceError",
    "DeviceInfo",
    "DeviceOutput",
    "DeviceState",
    "DeviceStatus",
    "Distortion",
    "Ducking",
    "Effect",
    "EndReason",
    "Equalizer",
    "Explanation",
    "Falloff",
    "Foot",
    "Footfall",
    "Footstep",
    "Footsteps",
    "HighPass",
    "Intensity",
    "Limiter",
    "LowPass",
    "Meter",
    "Mixer",
    "Music",
    "MusicLevel",
    "MusicState",
    "Occlusion",
    "OfflineOutput",
    "OnFinish",
    "Piece",
    "Playlist",
    "PlaylistMode",
    "PositionFrom",
    "Recipe",
    "Reverb",
    "ReverbParameters",
    "ReverbPreset",
    "ReverbZone",
    "SceneError",
    "SceneTag",
    "Score",
    "Settings",
    "SideView",
    "Snapshot",
    "Sound",
    "SoundEnded",
    "Space",
    "Space3D",
    "Stats",
    "Stem",
    "Sync",
    "Synth",
    "TempoChange",
    "TopDown",
    "Track",
    "TrackChanged",
    "Transform",
    "UnknownFieldError",
    "Walkers",
    "WhenFull",
    "list_devices",
    "load_preferences",
    "load_scene",
    "register_component",
    "reload_scene",
    "save_preferences",
    "save_scene",
    "scene_from_data",
    "scene_schema",
    "scene_to_data",
]
