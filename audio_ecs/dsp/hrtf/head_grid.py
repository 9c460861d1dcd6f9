"""A regular grid of directions around the head: filling it from scattered ones, and looking one up."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from audio_ecs.dsp.hrtf.head_spectra import Reals
from audio_ecs.native.kernels import entry, kernel
from audio_ecs.native.structs import F32, FloatRows, Floats, Struct
from audio_ecs.native.vectors import load4, splat, store4

STEP_DEGREES = 2.5
"""Divides the usual spacings of measured sets, so that most of their directions fall on the grid."""

COLUMNS = round(360 / STEP_DEGREES) + 1
ROWS = round(180 / STEP_DEGREES) + 1
MAX_DIRECTIONS = 1200
"""Denser sets are thinned to this, about 6 degrees apart, which bounds the time to build a head."""

_SAME_DIRECTION = math.radians(0.5)


class Grid(Struct):
    """One row a direction: from below to above, and at each elevation from behind by the left to behind."""

    weights: FloatRows  # of the left ear's basis filters, then the right's
    lags: Floats  # frames by which to delay the left ear, or if negative the right


class Placement(Struct):
    """What the grid holds, for one direction."""

    weights: Floats
    lag: F32


def new_placement(grid: Grid) -> Placement:
    return Placement(weights=np.zeros(grid.weights.shape[1], np.float32))


def unit_vectors(azimuth_degrees: ArrayLike, elevation_degrees: ArrayLike) -> Reals:
    """Rows of (right, up, forward). Azimuth runs from ahead to the right."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_degrees), np.radians(elevation_degrees))
    axes = [np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)]
    return np.stack(axes, axis=-1).reshape(-1, 3)


def _chords(directions: Reals, others: Reals) -> Reals:
    return np.sqrt(np.maximum(2 - 2 * directions @ others.T, 0))


def spread_out(directions: Reals) -> NDArray[np.intp]:
    """Indices of at most `MAX_DIRECTIONS` distinct, evenly spread directions. Of duplicates, the first is kept."""
    chosen: list[np.intp] = []
    gaps = np.full(len(directions), np.inf)
    while len(chosen) < MAX_DIRECTIONS and gaps.max() > _SAME_DIRECTION:
        chosen.append(np.argmax(gaps > gaps.max() - _SAME_DIRECTION))
        gaps = np.minimum(gaps, _chords(directions, directions[chosen[-1]]))
    return np.array(chosen)


def fill_grid(directions: Reals, weights: Reals, lags: Reals) -> Grid:
    """Interpolate values known in distinct directions.

    A sum of distances to those directions passes through every value, and bridges holes without overshooting.
    """
    count = len(directions)
    system = np.ones((count + 1, count + 1))  # the last row and column add a constant term
    system[:count, :count] = _chords(directions, directions)
    system[count, count] = 0
    terms = np.linalg.solve(system, np.pad(np.column_stack([weights, lags]), [(0, 1), (0, 0)]))
    rings = (unit_vectors(np.linspace(-180, 180, COLUMNS), elevation) for elevation in np.linspace(-90, 90, ROWS))
    values = np.vstack([_chords(ring, directions) @ terms[:count] + terms[count] for ring in rings])
    return Grid(weights=values[:, :-1].astype(np.float32, order="C"), lags=values[:, -1].astype(np.float32))


@kernel
def place(grid: Grid, right: float, up: float, forward: float, placement: Placement) -> None:
    """Blend the four grid points around a direction. A zero or NaN direction is ahead."""
    column, row = (COLUMNS - 1) / 2, (ROWS - 1) / 2
    if right * right + up * up + forward * forward > 0:
        steps_per_radian = 180 / math.pi / STEP_DEGREES
        column += steps_per_radian * math.atan2(right, forward)
        row += steps_per_radian * math.atan2(up, math.sqrt(right * right + forward * forward))
    first_column, first_row = min(int(column), COLUMNS - 2), min(int(row), ROWS - 2)
    across, above = column - first_column, row - first_row
    weights = placement.weights
    placement.lag = 0
    for corner in range(4):
        is_across, is_above = corner & 1, corner >> 1
        share = (across if is_across else 1 - across) * (above if is_above else 1 - above)
        point = (first_row + is_above) * COLUMNS + first_column + is_across
        placement.lag += share * grid.lags[point]
        for index in range(0, len(weights), 4):
            so_far = load4(weights, index) if corner else splat(0)
            store4(weights, index, so_far + splat(share) * load4(grid.weights[point], index))


@entry
def look_up(grid: Grid, right: F32, up: F32, forward: F32, placement: Placement) -> None:
    place(grid, right, up, forward, placement)
