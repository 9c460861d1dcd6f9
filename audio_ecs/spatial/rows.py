"""The table of all sounds, real or virtual. Only the game's side touches it, never the device thread."""

from audio_ecs.dsp.geometry import Wxyz, Xyz
from audio_ecs.mixer.playback import Playback
from audio_ecs.mixer.state import NOBODY, Mix, Plugin
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.memory import view
from audio_ecs.native.structs import F32, F64, I32, I64, Flag, FloatRows, Floats, Ints, Struct, Table
from audio_ecs.spatial.motion import Motion

# Requests wait in a row until the next batch is published.
START = 1
SEEK = 2  # also gives the sound its samples
STOP = 4
FADE = 8
FADE_BACK_IN = 16
RESTORE = 32  # `playback` was written from a saved game
TAKE_WRITES = 64  # don't wait for a tick to take in `written`

HIGHEST_PITCH = 64.0

INVERSE, LINEAR, EXPONENTIAL = range(3)


class Fields(Struct):
    """An `AudioSource`'s numbers, under the same names. NaN stands for None."""

    volume: F64  # these two come first, where `AudioSource.__setattr__` expects them
    pitch: F64
    volume_scale: F64  # what the sound's cue multiplies them by
    pitch_scale: F64
    is_new: Flag  # one of the fields below has been written since they were last taken in
    min_distance: F32
    max_distance: F32
    rolloff: F32
    cone_inner: F32
    cone_outer: F32
    cone_outer_volume: F32
    falloff: I32
    priority: I32
    bus: I32
    loop: Flag
    paused: Flag
    spatial: Flag
    pan: F32
    doppler: F32
    low_pass_hz: F32
    reverb_send: F32
    fade_in: F64
    delay: F64
    start_at: F64


class Pose(Struct):
    position: Xyz
    rotation: Wxyz
    velocity: Xyz
    has_velocity: Flag  # given by the game, rather than derived


class Relation(Struct):
    """How a positioned sound stands to its listener."""

    listener: I32  # NOBODY when there is none
    offset: Xyz  # from the listener to the sound
    distance: F32
    min_distance: F32
    max_distance: F32
    distance_gain: F32
    cone_gain: F32


class Obstruction(Struct):
    measured: Flag
    settled: Flag  # `passed` has had its first value
    contending: Flag  # if it has just lost out on a voice, it still keeps its turn for rays
    walls: I32
    age: I32  # ticks since the game's raycast was asked, from 1; 0 if it never was
    transmission: F32
    passed: F32  # the transmission, smoothed


class Row(Struct):
    # What each tick reads for every sound comes first, to share cache lines.
    live: Flag
    attached: Flag  # it has its samples
    positioned: Flag
    has_offset: Flag
    has_direction: Flag
    held: Flag  # paused along with its bus or world
    protected: Flag  # its voice is never stolen, as with music
    favoured: Flag  # new, or real until now: it wins near ties
    is_changed: Flag
    superseded: Flag  # the sound has started again in another row, and this one only fades out
    invalid: Flag  # its position wasn't a number
    requests: I32
    slot: I32  # its voice, or NOBODY
    place: I32  # its index in `Pool.allocated`, or NOBODY
    due: I64  # when a virtual sound must be caught up
    fields: Fields  # as they are heard
    motion: Motion
    pose: Pose
    relation: Relation
    written: Fields  # as the game has written them. A tick takes them in, so that its changes are heard together.
    offset: Xyz
    direction: Xyz
    serial: I64
    starts_at: I64
    level: F32  # volume times fade-out, as last published
    obstruction: Obstruction
    # From the spatial stage, for real voices.
    mix: Mix
    doppler: F64
    bearing: Xyz  # right, up and forward
    binaural: Flag
    # The arguments of requests.
    samples: I64
    seek_to: F64
    fade_from: F64
    fade_seconds: F64
    stop_seconds: F64
    stop_at: F64
    equal_power: Flag
    travels: Flag  # it starts when it would reach the listener
    seamless: Flag  # it was being heard in a saved game, at `former_mix`
    former_mix: Mix
    playback: Playback  # stale while it has a voice


class Listener(Struct):
    pose: Pose
    motion: Motion
    right: Xyz
    up: Xyz
    forward: Xyz


class Range(Struct):
    min_distance: F32
    max_distance: F32


class SpatialSettings(Struct):
    """The space and the settings, as kernels need them."""

    flat: Flag
    top_down: Flag
    listener_turns: Flag
    right: Xyz
    up: Xyz
    forward: Xyz
    units_per_metre: F32
    pan_width: F32
    one_shot_range: Range
    loop_range: Range
    spatial: Flag
    air_absorption: Flag
    occlusion: Flag
    walls: Flag  # there are occluders, or a raycast
    reverb: Flag  # there is reverb to send to
    doppler_scale: F32
    distance_scale: F32
    binaural: Plugin  # adds a voice to the head
    binaural_distance: F32
    ear_gains: FloatRows  # the head's, for voices beyond that distance


class Pool(Struct):
    rows: Table[Row]
    blank_row: Row
    used: I64  # no row from here on is live
    first_free: I64  # no row before this is free
    last_serial: I64
    max_voices: I64
    protected_count: I64
    settings: SpatialSettings
    listeners: Table[Listener]
    listener_count: I64
    bus_gains: Floats
    # Lists of rows.
    changed: Ints  # to be published
    changed_count: I64
    allocated: Ints  # to have voices
    allocated_ranks: Ints
    allocated_count: I64
    ended: Ints
    ended_count: I64
    candidates: Ints
    candidate_ranks: Ints
    steals: I64
    splice: Flag  # the next batch replaces all that plays


@inlined
def mark_changed(pool: Pool, index: int) -> None:
    if not pool.rows[index].is_changed:
        pool.rows[index].is_changed = True
        pool.changed[pool.changed_count] = index
        pool.changed_count += 1


@entry
def add_row(pool: Pool, requests: I32, position: int) -> int:
    """Take the lowest free row, which keeps the scanned part of the table short. Returns NOBODY if there is none.

    `position` is the address of an `Xyz`, or 0.
    """
    index = pool.first_free
    while index < pool.used and pool.rows[index].live:
        index += 1
    if index == len(pool.rows):
        return NOBODY
    pool.first_free, pool.used, pool.last_serial = index + 1, max(pool.used, index + 1), pool.last_serial + 1
    pool.rows[index] = pool.blank_row
    pool.rows[index].serial, pool.rows[index].requests = pool.last_serial, requests | TAKE_WRITES
    if position:
        pool.rows[index].pose.position, pool.rows[index].positioned = view(Xyz, position), True
    if requests:
        mark_changed(pool, index)
    return index


@inlined
def take_writes(pool: Pool, index: int, in_tick: bool) -> None:
    """Take in `written` if that was requested, or in a tick, if it has changed."""
    row = pool.rows[index]
    written, requested = row.written, row.requests & TAKE_WRITES != 0
    if not (requested or in_tick):
        return
    volume, pitch = written.volume * written.volume_scale, min(written.pitch * written.pitch_scale, HIGHEST_PITCH)
    if requested or written.is_new or volume != row.fields.volume or pitch != row.fields.pitch:
        row.requests &= ~TAKE_WRITES
        if not row.superseded:
            written.is_new = False
            row.fields = written
            row.fields.volume, row.fields.pitch = volume, pitch
            if not requested:
                mark_changed(pool, index)


@entry
def take_all_writes(pool: Pool) -> None:
    for index in range(pool.used):
        if pool.rows[index].live:
            take_writes(pool, index, True)


@inlined
def is_spatial(pool: Pool, row: Row) -> bool:
    return row.positioned and row.fields.spatial and pool.settings.spatial
