"""The unit of work that the mixer hands from stage to stage."""

import numpy as np

from audio_ecs.native.structs import F64, I64, Flag, Floats, Struct

MAX_FRAMES = 512
SLACK = 8
"""Spare frames after every buffer, so that a vector may run past the last frame."""

MAX_BUSES = 64
DECLICK_SECONDS = 0.008


class Block(Struct):
    """Stereo frames, processed in place. When `sounding` is false they are all zero."""

    left: Floats
    right: Floats
    frames: I64
    sample_rate: F64
    sounding: Flag


def new_buffer(frames: int = MAX_FRAMES) -> Floats:
    return np.zeros(frames + SLACK, np.float32)


def new_block(sample_rate: float) -> Block:
    return Block(left=new_buffer(), right=new_buffer(), sample_rate=sample_rate)
