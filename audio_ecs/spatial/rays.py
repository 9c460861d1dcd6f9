"""One ray from a listener to a sound, and what it makes of the boxes that it meets.

A ray is traced twice, a hair to either side, and the clearer trace counts. So the seam between two tiles blocks
it, while a face or a corner that it only grazes does not. Boxes that touch along a trace merge into one wall.
"""

import math

from audio_ecs.dsp.geometry import Xyz, dot, length, point, put
from audio_ecs.native.kernels import inlined
from audio_ecs.native.structs import F32, I32, Struct, Table
from audio_ecs.native.vectors import Quad, lane, quad, splat
from audio_ecs.spatial.placing import in_plane
from audio_ecs.spatial.rows import SpatialSettings
from audio_ecs.spatial.shapes import Frame, into, nearest_in_box, out_of

MOST_SPANS = 64
"""For each trace. Walls past these still count, but no longer merge."""

_HAIR_METRES = 1e-3
_ROUNDING = 2e-6  # of float32 coordinates, with room to spare
_SWELL = 1 / 8  # of a hair, by which boxes grow to close the gaps that rounding leaves


class Span(Struct):
    """One wall, between two distances from the listener."""

    enter: F32
    leave: F32
    transmission: F32


class Trace(Struct):
    first: I32  # its first span
    count: I32
    walls: I32
    transmission: F32


class Ray(Struct):
    """Points are relative to the listener."""

    direction: Xyz
    length: F32
    aside: Xyz
    hair: F32
    entity: Xyz  # where the sound's entity is, which differs from the ray's end by its `offset`
    row: I32
    sector: I32
    one: Trace
    other: Trace
    # Of the box that the sound is in:
    holder_enter: F32  # infinite if there is none
    holder_surface: Xyz  # its nearest point to the listener


@inlined
def aim_ray(ray: Ray, index: int, end: Quad, settings: SpatialSettings, listener_size: float) -> None:
    ray.length = length(end)
    direction = end * splat(1 / ray.length if ray.length > 1e-15 else 0.0)
    ray.hair = _HAIR_METRES * settings.units_per_metre + _ROUNDING * (listener_size + ray.length)
    askew = in_plane(settings, quad(0.53, 0.71, 0.46, 0.0))  # along no face that a game is likely to have
    aside = askew - direction * splat(dot(askew, direction))
    put(ray.direction, direction)
    put(ray.aside, aside * splat(ray.hair / max(length(aside), 1e-3)))
    ray.holder_enter = math.inf
    ray.one.first, ray.other.first = 2 * index * MOST_SPANS, (2 * index + 1) * MOST_SPANS
    for trace in (ray.one, ray.other):
        trace.count = trace.walls = 0
        trace.transmission = 1.0


@inlined
def holds(local: Quad, half: Quad, hair: float, flat: bool) -> bool:
    """Whether a point is within a box. One on its surface is not, and is heard on that side only."""
    across = abs(lane(local, 0)) < lane(half, 0) - hair and abs(lane(local, 1)) < lane(half, 1) - hair
    return across and (flat or abs(lane(local, 2)) < lane(half, 2) - hair)


@inlined
def _inverse(value: float) -> float:
    return 1 / value if abs(value) > 1e-12 else 1e12


@inlined
def _crossing(middle: Quad, reach: Quad) -> tuple[float, float]:
    """Where a line is between all three pairs of faces."""
    near, far = middle - reach, middle + reach
    return max(lane(near, 0), lane(near, 1), lane(near, 2)), min(lane(far, 0), lane(far, 1), lane(far, 2))


@inlined
def _add_wall(ray: Ray, trace: Trace, spans: Table[Span], crossing: tuple[float, float], transmission: float) -> None:
    enter, leave = max(crossing[0], ray.hair), min(crossing[1], ray.length - ray.hair)
    if not enter <= leave:
        return
    end = trace.first + trace.count
    for index in range(end - 1, trace.first - 1, -1):
        span = spans[index]
        if (span.enter <= leave + ray.hair) & (enter <= span.leave + ray.hair):
            enter, leave = min(enter, span.enter), max(leave, span.leave)
            transmission = min(transmission, span.transmission)
            end -= 1
            spans[index] = spans[end]
    if end < trace.first + MOST_SPANS:
        spans[end].enter, spans[end].leave, spans[end].transmission = enter, leave, transmission
        trace.count = end + 1 - trace.first
    else:
        trace.walls += 1
        trace.transmission *= transmission


@inlined
def meet(ray: Ray, spans: Table[Span], centre: Quad, frame: Frame, half: Quad, transmission: float, flat: bool) -> None:
    """Take in a box that may lie on the ray, and that doesn't hold the listener."""
    local, direction = into(frame, centre), into(frame, point(ray.direction))
    x, y, z = _inverse(lane(direction, 0)), _inverse(lane(direction, 1)), _inverse(lane(direction, 2))
    pace, reach = quad(x, y, z, 0.0), quad(abs(x), abs(y), abs(z), 0.0) * (half + splat(_SWELL * ray.hair))
    middle, aside = local * pace, into(frame, point(ray.aside)) * pace
    one, other = _crossing(middle + aside, reach), _crossing(middle - aside, reach)
    if one[0] > one[1] and other[0] > other[1]:
        return
    apart = centre - point(ray.entity)
    if holds(direction * splat(ray.length) - local, half, ray.hair, flat):
        enter = _crossing(middle, reach)[0]
        if enter < ray.holder_enter:
            ray.holder_enter = enter
            put(ray.holder_surface, centre - out_of(frame, nearest_in_box(local, half)))
    elif dot(apart, apart) > 0:
        _add_wall(ray, ray.one, spans, one, transmission)
        _add_wall(ray, ray.other, spans, other, transmission)


@inlined
def clearer_trace(ray: Ray, spans: Table[Span]) -> Trace:
    """Add up the walls. Call it once, after all the boxes."""
    for trace in (ray.one, ray.other):
        trace.walls += trace.count
        for index in range(trace.first, trace.first + trace.count):
            trace.transmission *= spans[index].transmission
    one, other = ray.one, ray.other
    if one.transmission == other.transmission:
        return one if one.walls <= other.walls else other
    return one if one.transmission > other.transmission else other


@inlined
def is_set_in_wall(ray: Ray, trace: Trace, spans: Table[Span]) -> bool:
    """Whether the last wall before the sound adjoins the box that it is in, as the tile beside a door does."""
    adjoins = False
    for index in range(trace.first, trace.first + trace.count):
        if spans[index].enter > ray.holder_enter:
            return False
        adjoins |= spans[index].leave + 8 * ray.hair >= ray.holder_enter
    return adjoins
