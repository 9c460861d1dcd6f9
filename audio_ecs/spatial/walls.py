"""Find the walls between each listener and its voices.

All of a listener's rays start at one point. So the broad phase sorts the rays into sectors around it, and tries
each box on the few sectors that it covers. Nothing is kept between ticks, so a box that moves costs no more.
"""

import math

import numpy as np

from audio_ecs.dsp.geometry import dot, length, point, put
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.structs import Floats, Ints, Struct, Table
from audio_ecs.native.vectors import Quad, lane, load4, quad, store4
from audio_ecs.spatial.placing import in_plane
from audio_ecs.spatial.rays import MOST_SPANS, Ray, Span, aim_ray, clearer_trace, holds, is_set_in_wall, meet
from audio_ecs.spatial.rows import Pool, SpatialSettings, is_spatial
from audio_ecs.spatial.shapes import ShapeList, centre_of, frame_of, half_extents_of, into

_SECTORS = 512
_SECTORS_PER_QUARTER = _SECTORS // 4


class Fan(Struct):
    """Room for one listener's rays. The sorted lists go round twice, so that a range of them needn't wrap."""

    rays: Table[Ray]
    spans: Table[Span]
    starts: Ints  # each sector's first place in `order`
    order: Ints
    headings: Floats  # the direction and length of each ray in `order`
    near: Ints  # the rays that pass the present box's bounding sphere


def new_fan(rays: int) -> Fan:
    return Fan(
        rays=Table(Ray, rays),
        spans=Table(Span, 2 * rays * MOST_SPANS),
        starts=np.zeros(2 * _SECTORS + 1, np.int64),
        order=np.zeros(2 * rays, np.int64),
        headings=np.zeros(8 * rays, np.float32),
        near=np.zeros(rays + 1, np.int64),
    )


@inlined
def _on_the_map(settings: SpatialSettings, vector: Quad) -> tuple[float, float]:
    if settings.flat:
        return lane(vector, 0), lane(vector, 1)
    return dot(vector, point(settings.right)), dot(vector, point(settings.forward))


@inlined
def _quarter_turns(x: float, y: float) -> float:
    """From 0 to 4 around the circle. It is cheaper than the angle, and never changes faster than radians do."""
    part = x / (abs(x) + abs(y) + 1e-30)
    return 1 - part if y >= 0 else 3 + part


@inlined
def _sort_rays(fan: Fan, count: int, settings: SpatialSettings) -> None:
    starts = fan.starts
    for sector in range(_SECTORS):
        starts[sector] = 0
    for index in range(count):
        ray = fan.rays[index]
        x, y = _on_the_map(settings, point(ray.direction))
        ray.sector = int(_quarter_turns(x, y) * _SECTORS_PER_QUARTER) & (_SECTORS - 1)
        starts[ray.sector] += 1
    for sector in range(1, _SECTORS):
        starts[sector] += starts[sector - 1]
    for index in range(count):
        ray = fan.rays[index]
        starts[ray.sector] -= 1
        for place in (starts[ray.sector], starts[ray.sector] + count):
            fan.order[place] = index
            store4(fan.headings, 4 * place, quad(ray.direction.x, ray.direction.y, ray.direction.z, ray.length))
    for sector in range(_SECTORS + 1):
        starts[_SECTORS + sector] = starts[sector] + count


@inlined
def _rays_near(fan: Fan, count: int, settings: SpatialSettings, centre: Quad, radius: float) -> int:
    """List in `fan.near` the rays that may cross a sphere, and return how many there are."""
    x, y = _on_the_map(settings, centre)
    tangent_squared = x * x + y * y - radius * radius
    first, end = 0, count
    if tangent_squared > radius * radius / 3:
        turns, spread = _quarter_turns(x, y), radius / math.sqrt(tangent_squared)
        low, high = int((4 + turns - spread) * _SECTORS_PER_QUARTER), int((4 + turns + spread) * _SECTORS_PER_QUARTER)
        sector = low & (_SECTORS - 1)
        first, end = fan.starts[sector], fan.starts[sector + high - low + 1]
    least_squared, found = dot(centre, centre) * (1 - 1e-6) - radius * radius, 0
    for place in range(first, end):
        heading = load4(fan.headings, 4 * place)
        along = dot(centre, heading)
        fan.near[found] = fan.order[place]
        found += (along * along >= least_squared) & (along - radius <= lane(heading, 3)) & (along >= -radius)
    return found


@kernel
def _cast(fan: Fan, count: int, shapes: ShapeList, settings: SpatialSettings, ears: Quad) -> None:
    _sort_rays(fan, count, settings)
    reach = hair = 0.0
    for index in range(count):
        reach, hair = max(reach, fan.rays[index].length), max(hair, fan.rays[index].hair)
    for slot in range(shapes.used):
        shape = shapes.slots[slot]
        if not shape.position or shape.transmission == 1:
            continue
        centre, half = centre_of(shape, settings, ears), half_extents_of(shape, settings)
        distance_squared, radius = dot(centre, centre), length(half) + 2 * hair
        if not distance_squared <= (reach + radius) * (reach + radius):
            shapes.unsound = shapes.unsound if distance_squared + radius < math.inf else slot + 1
            continue
        found = _rays_near(fan, count, settings, centre, radius)
        if not found or distance_squared == 0:  # which is the listener's own box, however thin
            continue
        frame = frame_of(shape, settings)
        local = into(frame, centre)
        for place in range(found):
            ray = fan.rays[fan.near[place]]
            if distance_squared > radius * radius or not holds(local, half, ray.hair, settings.flat):
                meet(ray, fan.spans, centre, frame, half, shape.transmission, settings.flat)


@inlined
def _measure(pool: Pool, shapes: ShapeList, fan: Fan, listener: int) -> None:
    settings, count = pool.settings, 0
    ears = in_plane(settings, point(pool.listeners[listener].pose.position))
    for place in range(pool.allocated_count):
        row = pool.rows[pool.allocated[place]]
        if is_spatial(pool, row) and row.relation.listener == listener:
            ray = fan.rays[count]
            aim_ray(ray, count, point(row.relation.offset), settings, length(ears))
            put(ray.entity, in_plane(settings, point(row.pose.position) - ears))
            ray.row = pool.allocated[place]
            count += 1

    # A sound that is set in a wall gets a second ray, to the surface of its box.
    for attempt in range(2):
        if count:
            _cast(fan, count, shapes, settings, ears)
        again = 0
        for index in range(count):
            ray = fan.rays[index]
            trace, obstruction = clearer_trace(ray, fan.spans), pool.rows[ray.row].obstruction
            if attempt == 0 or trace.transmission > obstruction.transmission:
                obstruction.measured, obstruction.age = True, 0
                obstruction.walls, obstruction.transmission = trace.walls, trace.transmission
            if attempt == 0 and is_set_in_wall(ray, trace, fan.spans):
                fan.rays[again] = ray
                aim_ray(fan.rays[again], again, point(ray.holder_surface), settings, length(ears))
                again += 1
        count = again


@entry
def measure_walls(pool: Pool, shapes: ShapeList, fan: Fan) -> None:
    """Fill in the obstruction of every positioned sound that may get a voice. The fan needs a ray for each."""
    for listener in range(pool.listener_count):
        _measure(pool, shapes, fan, listener)
