"""What the mixer tells the binaural renderer about one span of one voice."""

from audio_ecs.native.structs import F32, I64, Flag, Floats, Struct


class Arrival(Struct):
    samples: Floats  # mono
    frames: I64
    offset: I64  # where in the block the span starts
    slot: I64
    bus: I64
    fresh: Flag  # the first span of a new voice
    # The unit direction to head for, from the listener; zero for a sound at the listener.
    right: F32
    up: F32
    forward: F32
    glide_frames: I64  # left until that direction is reached; a span never runs past it
    gain_start: F32
    gain_end: F32
