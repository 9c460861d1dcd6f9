"""Points and rotations: as struct fields, and as `Quad`s with an empty fourth lane inside kernels."""

import math

from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.structs import F32, Struct
from audio_ecs.native.vectors import Quad, lane, quad, splat


class Xyz(Struct):
    x: F32
    y: F32
    z: F32


class Wxyz(Struct):
    """A quaternion of any length. All zeros is no rotation."""

    w: F32
    x: F32
    y: F32
    z: F32


@inlined
def point(field: Xyz) -> Quad:
    return quad(field.x, field.y, field.z, 0.0)


@inlined
def put(field: Xyz, value: Quad) -> None:
    field.x = lane(value, 0)
    field.y = lane(value, 1)
    field.z = lane(value, 2)


@inlined
def dot(a: Quad, b: Quad) -> float:
    products = a * b
    return lane(products, 0) + lane(products, 1) + lane(products, 2)


@inlined
def length(a: Quad) -> float:
    return math.sqrt(dot(a, a))


@inlined
def cross(a: Quad, b: Quad) -> Quad:
    ax, ay, az, bx, by, bz = lane(a, 0), lane(a, 1), lane(a, 2), lane(b, 0), lane(b, 1), lane(b, 2)
    return quad(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx, 0.0)


@kernel
def rotate(rotation: Wxyz, vector: Quad) -> Quad:
    axis = quad(rotation.x, rotation.y, rotation.z, 0.0)
    size_squared = dot(axis, axis) + rotation.w * rotation.w
    if not 1e-30 < size_squared < 1e30:
        return vector
    twist = cross(axis, vector) * splat(2.0 / size_squared)
    return vector + twist * splat(rotation.w) + cross(axis, twist)
