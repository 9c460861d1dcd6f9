"""The outline of a scene file, as msgspec validates it. Components are derived from their dataclasses, in `plain`.

Live state is in seconds and the game's own units, never in frames.
"""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta

from audio_ecs.components.music import Sync
from audio_ecs.components.scene import AUDIO_COMPONENTS, Setup
from audio_ecs.components.spatial import Transform
from audio_ecs.systems.sounds.events import Foot
from audio_ecs.systems.sounds.sound import EndReason

VERSION = 1
MOST_BYTES = 256 << 20
MOST_ENTITIES = 200_000

COMPONENTS = {kind.__name__: kind for kind in (Transform, *AUDIO_COMPONENTS)}

Fields: TypeAlias = dict[str, Any]
Real = Annotated[float, Meta(ge=-3.5e38, le=3.5e38)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1e6)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Id = Annotated[int, Meta(ge=0, le=2**53)]
Name = Annotated[str, Meta(min_length=1)]
Point: TypeAlias = tuple[Real, Real, Real]


class Section(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Glide(Section):
    value: Amount
    target: Amount
    seconds: Seconds = 0.0


class MotionState(Section):
    """The filters that make a velocity out of positions."""

    position: Point
    known: bool
    resting: bool
    recent_speed: Amount
    rough_distance: Point
    rough_time: Amount
    distance: Point
    time: Amount


class WallState(Section):
    measured: bool
    walls: Annotated[int, Meta(ge=0, le=2**30)]
    age: Annotated[int, Meta(ge=0, le=2**30)]
    transmission: Share
    passed: Share


class Gains(Section):
    left: Real
    right: Real
    second_left: Real
    second_right: Real
    send: Real


class StingerState(Section):
    """What a stinger that has yet to start is waiting for."""

    bus: Name
    sync: Sync


class SoundState(Section):
    """One playing: of an entity's source, or else of its own `source`. They are listed oldest first."""

    entity: Id | None = None
    source: Fields | None = None
    at: Point | None = None
    movable: bool = False
    follow: Id | None = None
    protected: bool = False
    stinger: StingerState | None = None
    # What its cue or track chose.
    clip: Name | Annotated[list[Name], Meta(min_length=1)] | None = None
    loop_points: tuple[Seconds | None, Seconds | None] | None = None
    cue: Name | None = None
    volume_scale: Amount = 1.0
    pitch_scale: Amount = 1.0
    travels: bool = False
    # Where it is. With no playhead, it has yet to get its clip.
    playhead: Annotated[float, Meta(ge=-1, le=1e9)] | None = None
    wrapped: bool = False
    begun: bool = True
    wait: Seconds = 0.0
    pitch: Glide | None = None
    volume: Glide | None = None
    envelope: Glide | None = None
    turning_power: Share = 0.0
    stopping: bool = False
    stop_wait: Seconds = 0.0
    stop_fade: Seconds = 0.0
    reason: EndReason = EndReason.FINISHED
    # How it stands in the contest for voices, and how it is heard if it has one.
    favoured: bool = False
    level: Amount | None = None
    gains: Gains | None = None
    motion: MotionState | None = None
    walls: WallState | None = None


class EntryState(Section):
    programme: Name
    track: Name
    step: Annotated[int, Meta(ge=-(2**53), le=2**53)] = 0


class DeckState(Section):
    entry: EntryState
    stems: Annotated[list[SoundState], Meta(min_length=1, max_length=16)]
    loops: bool = False
    overlap: Seconds | None = None


class ChangeState(Section):
    entry: EntryState | None
    crossfade: Seconds
    sync: Sync
    offset: Seconds
    afresh: bool


class PlayerState(Section):
    """The music on one bus. With no `entity`, its state has gone and it is fading out."""

    bus: Name
    entity: Id | None = None
    programme: Name | None = None
    seed: Id = 0
    change: ChangeState | None = None
    decks: list[DeckState] = []


class BookmarkState(Section):
    entry: EntryState
    position: Seconds
    seed: Id


class GaitState(Section):
    position: Point
    marker: Point
    grounded: bool
    velocity: Point
    stride: Share
    idle_seconds: Seconds
    resting: bool
    fall_speed: Real
    may_jump: bool
    foot: Foot


class CueState(Section):
    last_picks: dict[str, Id] = {}
    since_start: Real | None = None


class BusState(Section):
    volume: Glide | None = None
    duck: Share = 1.0
    peak: Real = 0.0
    effect_levels: list[Real] = []
    blend: Fields | None = None


class ListenerState(Section):
    entity: Id | None
    motion: MotionState


class Live(Section):
    """`time` is the audio clock at the save, and `absent` names the clips that were missing or damaged even then."""

    time: Seconds
    random: Annotated[str, Meta(pattern="^[0-9a-f]{32} [0-9a-f]{32}$")] | None = None
    limiter_gain: Annotated[float, Meta(gt=0, le=1)] = 1.0
    absent: list[Name] = []
    buses: dict[str, BusState] = {}
    cues: dict[str, CueState] = {}
    listeners: list[ListenerState] = []
    playing_when_added: dict[Id, bool] = {}
    gaits: dict[Id, GaitState] = {}
    bookmarks: dict[Id, BookmarkState] = {}
    music_states: list[Id] = []  # oldest first, where there are several
    music: list[PlayerState] = []
    sounds: list[SoundState] = []


class Entity(Section):
    id: Id | None = None
    name: Name | None = None
    components: Fields = {}


def scene_type(sections: dict[str, Any], entity: type[Entity]) -> Any:
    """The whole file. `sections` has the type of each field of `Setup`."""
    fields: list[Any] = [
        ("version", Literal[1]),
        ("schema", str | None, msgspec.field(name="$schema", default=None)),
        *((name, kind, None) for name, kind in sections.items()),
        ("entities", Annotated[list[entity], Meta(max_length=MOST_ENTITIES)], []),  # type: ignore[valid-type]
        ("live", Live | None, None),
    ]
    return msgspec.defstruct("Scene", fields, bases=(Section,))


Scene = scene_type(dict.fromkeys(Setup.kinds, Any), Entity)
