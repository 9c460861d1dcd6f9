"""Reading measured heads from SOFA (AES69) files."""

import os
from typing import Any

import numpy as np

from audio_ecs.dsp.hrtf.head import Head, measured_head
from audio_ecs.dsp.hrtf.head_grid import unit_vectors
from audio_ecs.dsp.hrtf.head_spectra import Reals
from audio_ecs.errors import AudioError


def load_head(path: str | os.PathLike[str], sample_rate: float) -> Head:
    """The head in a file of two-ear impulse responses, at any sample rate.

    Where a direction was measured at several distances, the farthest is used.
    """
    try:
        import h5py
    except ImportError as error:
        raise AudioError(f"reading {path} needs h5py: pip install 'audio-ecs[sofa]'") from error
    if not os.path.isfile(path):
        raise AudioError(f"can't load the HRTF {path}: there is no such file")
    try:
        with h5py.File(path, "r") as file:
            return _read_head(file, sample_rate)
    except (OSError, RuntimeError) as error:
        raise AudioError(f"can't load the HRTF {path}: it is not a readable SOFA file ({error})") from error
    except (ValueError, TypeError, KeyError) as error:
        raise AudioError(f"can't load the HRTF {path}: {error}") from error


def _read_head(file: Any, sample_rate: float) -> Head:
    if (kind := _text(file, "DataType", "FIR")) != "FIR":
        raise ValueError(f"it holds {kind} data, and only impulse responses (FIR) can be used")
    responses = _numbers(file, "Data.IR")
    if responses.ndim != 3 or responses.shape[1] != 2:
        raise ValueError(f"Data.IR must have the shape (directions, 2 ears, taps), not {responses.shape}")
    count = len(responses)
    rates = np.unique(_numbers(file, "Data.SamplingRate"))
    if len(rates) != 1 or not rates[0] > 0:
        raise ValueError(f"it must have one positive sample rate, not {rates}")
    delays = _rows(file, "Data.Delay", count, 2, default=(0, 0)) / rates[0]
    positions = _source_positions(file, count)
    # The first measurement of a direction is the one that is kept.
    order = np.argsort(-np.linalg.norm(positions, axis=1), kind="stable")
    return measured_head(positions[order], responses[order], float(rates[0]), sample_rate, delays[order])


def _source_positions(file: Any, count: int) -> Reals:
    """Rows of (right, up, forward) from the listener, who in some sets turns while the source stays put."""
    offsets = _points(file, "SourcePosition", count) - _points(file, "ListenerPosition", count, default=(0, 0, 0))
    forward = _points(file, "ListenerView", count, default=(1, 0, 0))
    # ListenerUp has no coordinate type of its own.
    up = _points(file, "ListenerUp", count, default=(0, 0, 1), typed_by="ListenerView")
    right = np.cross(forward, up)
    axes = np.stack([right, np.cross(right, forward), forward], axis=1)
    lengths = np.linalg.norm(axes, axis=2)
    if not (lengths > 0).all():
        raise ValueError("ListenerView and ListenerUp must be two different directions")
    return np.asarray(np.einsum("mij,mj->mi", axes, offsets) / lengths)


def _points(
    file: Any, name: str, count: int, default: tuple[float, ...] | None = None, typed_by: str | None = None
) -> Reals:
    """A variable in SOFA's cartesian frame: x ahead, y to the left, z up."""
    points = _rows(file, name, count, 3, default)
    if name not in file:
        return points
    inherited = _text(file[typed_by], "Type", "cartesian") if typed_by and typed_by in file else "cartesian"
    kind = _text(file[name], "Type", inherited).lower()
    if kind == "cartesian":
        return points
    if kind != "spherical":
        raise ValueError(f"{name} has the unknown coordinate type {kind!r}")
    azimuth, elevation, distance = points.T
    left, up, ahead = unit_vectors(azimuth, elevation).T * distance  # SOFA's azimuth runs to the left
    return np.column_stack([ahead, left, up])


def _rows(file: Any, name: str, count: int, width: int, default: tuple[float, ...] | None) -> Reals:
    """A variable that is given either once or for each measurement."""
    values = np.atleast_2d(np.array(default, float) if default and name not in file else _numbers(file, name))
    if values.shape not in ((1, width), (count, width)):
        raise ValueError(f"{name} must have the shape (1, {width}) or ({count}, {width}), not {values.shape}")
    return np.broadcast_to(values, (count, width))


def _numbers(file: Any, name: str) -> Reals:
    if name not in file:
        raise ValueError(f"it has no {name}")
    return np.asarray(file[name][()], float)


def _text(owner: Any, attribute: str, default: str) -> str:
    value = owner.attrs.get(attribute, default)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
