"""The polygons of a map, many at a time."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from audio_ecs.tools.plot.survey import Box, Point

Array: TypeAlias = NDArray[np.float64]


def _towards(angles: Array) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def circle(at: Point, radius: float) -> Array:
    return np.add(at, radius * _towards(np.linspace(0, 2 * np.pi, 181)))


def wedge(at: Point, radius: float, bearing: float, half_angle: float) -> Array:
    return np.vstack([at, np.add(at, radius * _towards(bearing + np.linspace(-half_angle, half_angle, 61)))])


def outlines(boxes: Sequence[Box], longest: float, margins: ArrayLike = 0.0, steps: int = 1) -> Array:
    """Each box's shadow, grown by its margin, with `steps` points to a corner. Lengths are cut to `longest`."""
    edges = np.array([box.edges for box in boxes], float).reshape(-1, 3, 2)
    lengths = np.minimum(np.hypot(edges[..., 0], edges[..., 1]), longest)
    # Taken in order of angle, the edges and then their opposites go once round the shadow.
    angles = np.arctan2(edges[..., 1], edges[..., 0]) % np.pi
    order = np.argsort(angles, axis=1)
    angles, lengths = np.take_along_axis(angles, order, 1), np.take_along_axis(lengths, order, 1)
    edges = lengths[..., None] * _towards(angles)
    corners = 2 * np.cumsum(edges, axis=1) - edges.sum(axis=1, keepdims=True)
    # Round a corner, the margin swings from one edge's normal to the next one's.
    turns = np.diff(angles, axis=1, append=angles[:, :1] + np.pi)
    normals = _towards((angles - np.pi / 2)[..., None] + turns[..., None] * np.linspace(0, 1, steps))
    half = corners[:, :, None] + np.minimum(margins, longest).reshape(-1, 1, 1, 1) * normals
    half = half.reshape(len(boxes), 3 * steps, 2)
    centres = np.array([box.at for box in boxes], float).reshape(-1, 1, 2)
    return np.asarray(centres + np.concatenate([half, -half], axis=1))
