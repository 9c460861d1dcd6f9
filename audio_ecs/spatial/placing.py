"""Take in a tick's positions, and work out how each sound stands to its nearest listener."""

import math

from audio_ecs.dsp.geometry import Xyz, dot, length, point, put, rotate
from audio_ecs.mixer.state import NOBODY
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import view
from audio_ecs.native.structs import I64, Ints, Struct
from audio_ecs.native.vectors import Quad, quad, splat
from audio_ecs.spatial.motion import SMOOTHING_SECONDS, track
from audio_ecs.spatial.rows import INVERSE, LINEAR, Pool, Range, Row, SpatialSettings

SILENT_AT = 1.5
"""Times `max_distance`."""


@inlined
def in_plane(settings: SpatialSettings, vector: Quad) -> Quad:
    """In 2D, z is only the order of drawing."""
    return vector * quad(1.0, 1.0, 0.0 if settings.flat else 1.0, 0.0)


@inlined
def _emitter_position(row: Row) -> Quad:
    position = point(row.pose.position)
    return position + rotate(row.pose.rotation, point(row.offset)) if row.has_offset else position


class RowList(Struct):
    rows: Ints
    count: I64  # how many of them are in use
    found: Ints  # room for a kernel to list some of them


@inlined
def position_at(positions: int, index: int) -> Quad:
    """From the array of x, y and z at that address."""
    return point(view(Xyz, positions + 12 * index))


@entry
def place(pool: Pool, placed: RowList, positions: int, seconds: float) -> None:
    """Give these rows the positions at that address."""
    settings, keep = pool.settings, math.exp(-abs(seconds) / SMOOTHING_SECONDS)
    for index in range(placed.count):
        row = pool.rows[placed.rows[index]]
        put(row.pose.position, position_at(positions, index))
        track(row.motion, in_plane(settings, _emitter_position(row)), seconds, keep, settings.units_per_metre)


@entry
def place_listeners(pool: Pool, seconds: float) -> None:
    settings, keep = pool.settings, math.exp(-abs(seconds) / SMOOTHING_SECONDS)
    for index in range(pool.listener_count):
        listener = pool.listeners[index]
        position = in_plane(settings, point(listener.pose.position))
        track(listener.motion, position, seconds, keep, settings.units_per_metre)
        right, up, forward = point(settings.right), point(settings.up), point(settings.forward)
        if settings.flat:
            right, forward = quad(1.0, 0.0, 0.0, 0.0), forward if settings.top_down else up  # on the screen
        if settings.listener_turns:
            rotation = listener.pose.rotation
            right, up, forward = rotate(rotation, right), rotate(rotation, up), rotate(rotation, forward)
        put(listener.right, right)
        put(listener.up, up)
        put(listener.forward, forward)


@inlined
def distances_of(settings: SpatialSettings, row: Row) -> tuple[float, float]:
    """The source's own distances. A default gives way to a distance that was set, keeping the usual ratio."""
    usual = settings.loop_range if row.fields.loop else settings.one_shot_range
    near, far = row.fields.min_distance, row.fields.max_distance
    if math.isnan(far):
        near = usual.min_distance if math.isnan(near) else near
        far = usual.max_distance if usual.max_distance > near else near * usual.max_distance / usual.min_distance
    elif math.isnan(near):
        near = usual.min_distance if usual.min_distance < far else far * usual.min_distance / usual.max_distance
    return near, max(near, far)


@entry
def find_range(settings: SpatialSettings, row: Row, found: Range) -> None:
    """`distances_of`, for Python."""
    found.min_distance, found.max_distance = distances_of(settings, row)


@inlined
def _distance_gain(falloff: int, rolloff: float, distance: float, near: float, far: float) -> float:
    if distance <= near:
        return 1.0
    if falloff == LINEAR:
        return math.pow((far - distance) / (far - near), rolloff) if distance < far else 0.0
    if distance >= SILENT_AT * far:
        return 0.0
    if falloff == INVERSE:
        gain = near / (near + rolloff * (distance - near)) if near > 0 else 0.0
    else:
        gain = math.pow(near / distance, rolloff)
    if distance > far:
        left = (SILENT_AT * far - distance) / ((SILENT_AT - 1) * far)
        gain *= left * left * (3 - 2 * left)
    return gain


@kernel
def _cone_gain(settings: SpatialSettings, row: Row) -> float:
    fields = row.fields
    facing = rotate(row.pose.rotation, point(row.direction if row.has_direction else settings.forward))
    facing, offset = in_plane(settings, facing), point(row.relation.offset)
    sizes = length(facing) * length(offset)
    if not sizes > 0:
        return 1.0
    width = 2 * math.degrees(math.acos(min(max(-dot(facing, offset) / sizes, -1.0), 1.0)))
    if width <= fields.cone_inner:
        return 1.0
    if width >= fields.cone_outer:
        return fields.cone_outer_volume
    return 1 + (fields.cone_outer_volume - 1) * (width - fields.cone_inner) / (fields.cone_outer - fields.cone_inner)


@inlined
def locate(pool: Pool, row: Row) -> float:
    """Fill in `row.hearing`, and return the gain of distance and cone, or NaN if the position isn't finite."""
    settings, relation, position = pool.settings, row.relation, _emitter_position(row)
    if not dot(position, position) < math.inf:
        return math.nan
    nearest, least, offset = NOBODY, math.inf, splat(0.0)
    for index in range(pool.listener_count):
        apart = in_plane(settings, position - point(pool.listeners[index].pose.position))
        if dot(apart, apart) < least:
            nearest, least, offset = index, dot(apart, apart), apart
    put(relation.offset, offset)
    distance = math.sqrt(least) * settings.distance_scale
    near, far = distances_of(settings, row)
    gain = 0.0 if nearest == NOBODY else _distance_gain(row.fields.falloff, row.fields.rolloff, distance, near, far)
    relation.listener, relation.distance, relation.min_distance, relation.max_distance = nearest, distance, near, far
    relation.distance_gain = gain
    relation.cone_gain = _cone_gain(settings, row) if gain > 0 and row.fields.cone_inner < 360 else 1.0
    return gain * relation.cone_gain
