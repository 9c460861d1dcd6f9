"""Boxes and spheres that follow entities, and how deep in each a point lies.

Kernels read the game's glm values where they are, so an edit in place needs no polling and costs nothing.
"""

import math

from audio_ecs.dsp.geometry import Wxyz, Xyz, dot, length, point
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.memory import view
from audio_ecs.native.structs import F32, I64, Doubles, Ints, Struct, Table
from audio_ecs.native.vectors import Quad, lane, quad, splat
from audio_ecs.spatial.placing import in_plane
from audio_ecs.spatial.rows import SpatialSettings

ENDLESS = 1e15
"""Stands for an infinite half extent, and still has a square in float32."""

Frame = tuple[Quad, Quad, Quad]
"""The world's x, y and z as a box sees them."""


class Shape(Struct):
    # The addresses of glm values, which the owner keeps alive.
    position: I64  # 0 for a slot that is free
    rotation: I64
    half_extents: I64  # 0 for a sphere
    transmission: F32
    inner_radius: F32
    outer_radius: F32


class ShapeList(Struct):
    slots: Table[Shape]
    used: I64  # no slot from here on has a shape
    unsound: I64  # 1 + a slot that was skipped as its numbers aren't finite, or 0


@inlined
def _size(extent: float) -> float:
    return ENDLESS if abs(extent) > ENDLESS else abs(extent)


@inlined
def centre_of(shape: Shape, settings: SpatialSettings, origin: Quad) -> Quad:
    return in_plane(settings, point(view(Xyz, shape.position)) - origin)


@inlined
def half_extents_of(shape: Shape, settings: SpatialSettings) -> Quad:
    if not shape.half_extents:
        return splat(0.0)
    half = view(Xyz, shape.half_extents)
    return quad(_size(half.x), _size(half.y), 0.0 if settings.flat else _size(half.z), 0.0)


@inlined
def frame_of(shape: Shape, settings: SpatialSettings) -> Frame:
    rotation = view(Wxyz, shape.rotation)
    w, x, y, z = rotation.w, rotation.x, rotation.y, rotation.z
    size_squared = w * w + x * x + y * y + z * z
    if not 1e-30 < size_squared < 1e30:
        return quad(1.0, 0.0, 0.0, 0.0), quad(0.0, 1.0, 0.0, 0.0), quad(0.0, 0.0, 1.0, 0.0)
    two = 2 / size_squared
    first = quad(1 - two * (y * y + z * z), two * (x * y - w * z), two * (x * z + w * y), 0.0)
    second = quad(two * (x * y + w * z), 1 - two * (x * x + z * z), two * (y * z - w * x), 0.0)
    if not settings.flat:
        return first, second, quad(two * (x * z - w * y), two * (y * z + w * x), 1 - two * (x * x + y * y), 0.0)
    # In 2D only the turn within the plane counts: that of the box's x axis, or of its y if x points out of it.
    cosine, sine = lane(first, 0), lane(second, 0)
    if cosine * cosine + sine * sine < 1e-6:
        cosine, sine = lane(second, 1), -lane(first, 1)
    scale = splat(1 / math.sqrt(cosine * cosine + sine * sine))
    return quad(cosine, -sine, 0.0, 0.0) * scale, quad(sine, cosine, 0.0, 0.0) * scale, quad(0.0, 0.0, 1.0, 0.0)


@inlined
def into(frame: Frame, vector: Quad) -> Quad:
    return frame[0] * splat(lane(vector, 0)) + frame[1] * splat(lane(vector, 1)) + frame[2] * splat(lane(vector, 2))


@inlined
def out_of(frame: Frame, vector: Quad) -> Quad:
    return quad(dot(frame[0], vector), dot(frame[1], vector), dot(frame[2], vector), 0.0)


@inlined
def nearest_in_box(local: Quad, half: Quad) -> Quad:
    x, y, z = lane(half, 0), lane(half, 1), lane(half, 2)
    return quad(min(max(lane(local, 0), -x), x), min(max(lane(local, 1), -y), y), min(max(lane(local, 2), -z), z), 0.0)


class Reaching(Struct):
    """Room for `weigh` to list every shape."""

    slots: Ints
    weights: Doubles


@entry
def weigh(shapes: ShapeList, settings: SpatialSettings, x: float, y: float, z: float, found: Reaching) -> int:
    """List the shapes whose outer radius reaches a point, with weights that rise to 1 at the inner radius."""
    origin, count = quad(x, y, z, 0.0), 0
    for slot in range(shapes.used):
        shape = shapes.slots[slot]
        if not shape.position:
            continue
        centre, half = centre_of(shape, settings, origin), half_extents_of(shape, settings)
        reach = max(shape.inner_radius, shape.outer_radius)
        beyond = length(centre) - length(half)
        if not beyond <= reach:
            shapes.unsound = shapes.unsound if beyond < math.inf else slot + 1
            continue
        local = into(frame_of(shape, settings), centre) if shape.half_extents else centre
        distance = length(local - nearest_in_box(local, half))
        if distance <= shape.inner_radius or distance < reach:
            fading = distance > shape.inner_radius
            found.slots[count] = slot
            found.weights[count] = (reach - distance) / (reach - shape.inner_radius) if fading else 1.0
            count += 1
    return count
