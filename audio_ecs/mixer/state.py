"""Everything the render loop reads and writes. The game thread touches it only under the mixer's lock."""

from audio_ecs.dsp.block import Block
from audio_ecs.dsp.geometry import Xyz
from audio_ecs.dsp.hrtf.arrival import Arrival
from audio_ecs.dsp.limiter import LimiterState
from audio_ecs.dsp.low_pass import History
from audio_ecs.dsp.ramp import Ramp
from audio_ecs.mixer.lock import MixerLock
from audio_ecs.mixer.playback import Playback
from audio_ecs.native.stopwatch import Stopwatch
from audio_ecs.native.structs import F32, F64, I64, Flag, Floats, Ints, Struct, Table

MASTER = 0
NOBODY = -1
UNLIMITED_VOICES = 64
"""How many sounds that are never stolen, such as music, may play beyond the voice limit."""


class Mix(Struct):
    """How a voice reaches the ears, apart from its own volume and fades."""

    left: F32  # a binaural voice's whole gain
    right: F32
    second_left: F32  # for a stereo clip's second channel
    second_right: F32
    send: F32
    low_pass: F32  # as `low_pass_amount` gives it: 0 is no filtering, and more is a lower cutoff


class Plugin(Struct):
    """An optional stage: an `entry` and the struct it works on, as addresses. Zeros mean none."""

    function: I64
    state: I64


class Voice(Struct):
    active: Flag
    heard: Flag
    streamed: Flag
    starved: Flag
    row: I64  # its sound, or NOBODY once it is a tail that only rings out
    linger: I64  # frames that are left of a tail; negative until it is one
    bus: I64
    binaural: Plugin
    playback: Playback
    declick: Ramp
    mix: Mix
    goal: Mix
    glide: I64  # frames until `mix` reaches `goal`
    direction: Xyz  # right, up and forward
    history: History
    second_history: History


class BusSettings(Struct):
    parent: I64
    former_parent: I64  # which it is leaving, or NOBODY
    volume: F64  # the game's: volume and mute
    volume_frames: I64  # the length of a timed change, or 0
    trim: F64  # the player's volume, and solo
    reverb_send: F32  # for its sounds that set none
    effects: Plugin
    ducked_by: I64  # a bus, or NOBODY
    duck_threshold: F64
    duck_gain: F64
    duck_attack: F64  # time constants, in frames
    duck_release: F64


class BusLevels(Struct):
    volume: Ramp
    duck: F64
    block_peak: F64
    peak: F64
    mean_square: F64


class BusState(Struct):
    block: Block
    send: Floats
    sending: Flag
    sent_until: I64  # the clock when its own voices last fed the reverb
    in_use: Flag  # it has carried sound, so its gain may no longer jump
    levels: BusLevels
    trim: Ramp
    handover: Ramp  # the part that still goes to the former parent


class Routing(Struct):
    """The mixer's whole configuration, replaced in one write."""

    buses: Table[BusSettings]
    order: Ints  # children before parents
    reverb: Plugin
    binaural: Plugin  # finishes each bus
    fading_binaural: Plugin  # the head before the last switch
    mono: Flag


class Voices(Struct):
    slots: Table[Voice]
    used: I64  # no slot from here on is active
    first_free: I64  # no slot before this is free
    finished: Flag  # a sound has ended since the game last looked


class MixerState(Struct):
    mixer_lock: MixerLock
    stopwatch: Stopwatch
    sample_rate: F64
    declick_frames: I64
    glide: I64  # the frames that a change takes: about a tick
    clock: I64
    starved_streams: I64
    load: F64  # the part of real time that mixing takes
    voices: Voices
    blank_voice: Voice
    routing: Routing
    buses: Table[BusState]
    limiter: LimiterState
    width: Ramp  # 1 for stereo, 0 for mono
    output: Block
    wet: Block
    arrival: Arrival
    cubic_table: Floats
    shift_table: Floats
    window: Floats
    resampled: Floats
    filtered: Floats
    downmix: Floats
    # After a scene is loaded, its sound fades in over the last moments of what played before.
    outgoing: Block
    outgoing_played: I64
