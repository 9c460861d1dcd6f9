"""Velocity from positions, smooth under uneven frames and blind to teleports."""

from audio_ecs.dsp.geometry import Xyz, dot, length, point, put
from audio_ecs.native.kernels import inlined
from audio_ecs.native.structs import F32, Flag, Struct
from audio_ecs.native.vectors import Quad, splat

SPEED_OF_SOUND = 343.3
SMOOTHING_SECONDS = 0.05

# A step is a teleport if it is this much faster than the recent ones. The next step like it is believed.
_JUMP_FACTOR = 3.0
_JUMP_METRES_PER_SECOND = 15.0
_STILL = 1e-9


class Motion(Struct):
    """Distance and time pass through the same two-pole filter, so their ratio is exact for a steady speed."""

    known: Flag
    resting: Flag  # it has been seen to stand still, and all but `position` is zero
    position: Xyz
    recent_speed: F32
    rough_distance: Xyz
    rough_time: F32
    distance: Xyz
    time: F32


@inlined
def track(motion: Motion, position: Quad, seconds: float, keep: float, units_per_metre: float) -> None:
    """Take in a new position. `keep` is exp(-seconds / SMOOTHING_SECONDS); negative `seconds` are unknown."""
    step = position - point(motion.position)
    if seconds == 0 or (motion.resting and dot(step, step) == 0):
        return
    put(motion.position, position)
    speed = length(step) / (seconds * units_per_metre)
    if not (motion.known and seconds > 0 and speed < SPEED_OF_SOUND):
        motion.known = True
        return
    jumped = speed > _JUMP_FACTOR * motion.recent_speed + _JUMP_METRES_PER_SECOND
    motion.recent_speed = max(speed, motion.recent_speed * keep)
    if motion.resting:
        motion.resting = False
        motion.rough_time = motion.time = seconds / max(1 - keep, 1e-9)
    if jumped:
        return
    motion.resting = motion.recent_speed <= _STILL
    old, new = splat(0.0 if motion.resting else keep), splat(0.0 if motion.resting else 1 - keep)
    rough = splat(0.0) if motion.resting else point(motion.rough_distance) * old + step
    put(motion.rough_distance, rough)
    put(motion.distance, point(motion.distance) * old + rough * new)
    motion.rough_time = motion.rough_time * keep + seconds
    motion.time = motion.time * keep + motion.rough_time * (1 - keep)
    if motion.resting:
        motion.recent_speed = motion.rough_time = motion.time = 0.0


@inlined
def velocity_of(motion: Motion) -> Quad:
    return point(motion.distance) * splat(1 / motion.time if motion.time > 1e-12 else 0.0)
