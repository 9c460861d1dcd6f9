"""Count each walker's strides from the ground that it covers, and notice its jumps and landings."""

import math

from audio_ecs.dsp.geometry import Xyz, dot, length, point, put
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import view
from audio_ecs.native.structs import F64, Flag, Struct
from audio_ecs.native.vectors import Quad, splat
from audio_ecs.spatial.placing import RowList, in_plane, position_at
from audio_ecs.spatial.rows import SpatialSettings

_FIRST_STEP = 0.5
"""The part of a stride that counts as done on setting off."""
_SLACK = 0.25
"""Of a stride. Shaking within this, as against a wall, covers no ground."""
_REST_SECONDS = 0.4
_SMOOTHING_SECONDS = 0.08
_TELEPORT_STRIDES = 3
_SOFTEST_LANDING = 1 / 8


class Feet(Struct):
    """The numbers of a `Footsteps`, under the same names. A length or speed of 0 takes the default."""

    grounded: Flag
    sliding: Flag
    walk_volume: F64
    walk_speed: F64
    run_speed: F64
    walk_stride: F64
    run_stride: F64
    hard_landing_speed: F64


class Gait(Struct):
    """Where an entity is in its stride."""

    feet: Feet
    known: Flag  # it has had a position
    position: Xyz
    marker: Xyz  # the ground covered up to here is counted in `stride`
    grounded: Flag
    velocity: Xyz
    stride: F64  # a step falls at 1
    idle_seconds: F64
    resting: Flag
    fall_speed: F64
    may_jump: Flag
    # What it did in this tick.
    jumped: Flag
    landing: F64  # the loudness of its landing, or 0
    stepped: Flag


@inlined
def _or_default(given: float, metres: float, settings: SpatialSettings) -> float:
    return given if given else metres * settings.units_per_metre


@kernel
def _haste(gait: Gait, settings: SpatialSettings) -> float:
    """From 0 at a walk to 1 at a run."""
    speed = length(point(gait.velocity))
    walk, run = _or_default(gait.feet.walk_speed, 1.4, settings), _or_default(gait.feet.run_speed, 5.0, settings)
    return min(max((speed - walk) / (run - walk), 0.0), 1.0) if run > walk else 1.0 * (speed > walk)


@entry
def step_loudness(gait: Gait, settings: SpatialSettings) -> float:
    return gait.feet.walk_volume + (1 - gait.feet.walk_volume) * _haste(gait, settings)


@entry
def land(gait: Gait, settings: SpatialSettings, speed: float) -> float:
    """Returns the loudness, or 0 if it is too soft to hear."""
    hardness = speed / _or_default(gait.feet.hard_landing_speed, 8.0, settings)
    if hardness < _SOFTEST_LANDING:
        return 0.0
    gait.stride = 0.0
    return min(hardness, 1.0)


@kernel
def _stand(gait: Gait, position: Quad) -> None:
    put(gait.position, position)
    put(gait.marker, position)
    put(gait.velocity, splat(0.0))
    gait.stride, gait.grounded = _FIRST_STEP, gait.feet.grounded


@inlined
def _notice_flight(gait: Gait, settings: SpatialSettings, climb: float) -> None:
    """A top-down game has no height, so there `grounded` alone tells."""
    if not gait.feet.grounded:
        gait.may_jump |= gait.grounded
        gait.jumped = gait.may_jump and (climb > 0 or settings.top_down)
        gait.may_jump &= climb == 0 and not settings.top_down
        gait.fall_speed = -climb if climb else gait.fall_speed
    elif not gait.grounded:
        usual = _or_default(gait.feet.hard_landing_speed, 8.0, settings) * 0.75
        gait.landing = land(gait, settings, usual if settings.top_down else max(gait.fall_speed, -climb))
        gait.fall_speed, gait.may_jump = 0.0, False
    gait.grounded = gait.feet.grounded


@inlined
def _walk(gait: Gait, settings: SpatialSettings, position: Quad, seconds: float) -> None:
    feet, up, moved = gait.feet, point(settings.up), position - point(gait.position)
    short, long = _or_default(feet.walk_stride, 0.75, settings), _or_default(feet.run_stride, 1.5, settings)
    if not gait.known or length(moved) > _TELEPORT_STRIDES * long * max(1.0, seconds * 10):
        _stand(gait, position)
        gait.known, gait.resting, gait.may_jump, gait.idle_seconds, gait.fall_speed = True, False, False, 0.0, 0.0
        return
    if gait.resting and feet.grounded and length(moved) == 0:
        return
    put(gait.position, position)
    rise, velocity = dot(moved, up), point(gait.velocity)
    approach = splat(1 - math.exp(-seconds / _SMOOTHING_SECONDS))
    put(gait.velocity, velocity + ((moved - up * splat(rise)) * splat(1 / seconds) - velocity) * approach)
    _notice_flight(gait, settings, rise / seconds)
    gait.idle_seconds, gait.resting = gait.idle_seconds + seconds, False
    if feet.sliding or not feet.grounded:
        put(gait.marker, position)
        return
    stride, covered = short + (long - short) * _haste(gait, settings), position - point(gait.marker)
    part = length(covered - up * splat(dot(covered, up))) / stride
    if part >= _SLACK or (gait.stride + part >= 1 and part > 0):
        gait.stride, gait.idle_seconds = gait.stride + part, 0.0
        put(gait.marker, position)
    elif length(point(gait.velocity)) > stride / 4:
        gait.idle_seconds = 0.0
    elif gait.idle_seconds >= _REST_SECONDS and length(moved) == 0:
        _stand(gait, position)
        gait.resting = True
    if gait.stride >= 1:
        gait.stride, gait.stepped = gait.stride - math.floor(gait.stride) if gait.stride < 1e15 else 0.0, True


@entry
def walk_all(settings: SpatialSettings, gaits: RowList, positions: int, seconds: float) -> int:
    """Move the gaits at these addresses. Returns how many made a sound, and lists those first in `gaits.found`."""
    count = 0
    for index in range(gaits.count):
        gait, position = view(Gait, gaits.rows[index]), in_plane(settings, position_at(positions, index))
        gait.jumped, gait.landing, gait.stepped = False, 0.0, False
        if dot(position, position) < math.inf:
            _walk(gait, settings, position, seconds)
        else:
            gait.known = False
        if gait.jumped or gait.landing > 0 or gait.stepped:
            gaits.found[count] = gaits.rows[index]
            count += 1
    return count
