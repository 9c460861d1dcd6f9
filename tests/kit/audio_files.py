"""Write audio files for tests. Samples are floats of shape (frames,) or (frames, channels)."""

import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

WAV_SAMPLE_FORMATS = ("u8", "s16", "s24", "s32", "f32", "f64")


def tone(frequency_hz, seconds, sample_rate, amplitude=0.5):
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    return (amplitude * np.sin(2 * np.pi * frequency_hz * times)).astype(np.float32)


def riff_chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def wav_bytes(samples, sample_rate, sample_format="s16", *, loop=None, channel_mask=None):
    """`loop` is the first frame and the frame after the last. A `channel_mask` makes the file extensible."""
    samples = _as_frames(samples)
    channels, width = samples.shape[1], int(sample_format[1:]) // 8
    if sample_format[0] == "f":
        codec, data = 3, samples.astype(f"<f{width}").tobytes()
    else:
        full_scale = 2 ** (8 * width - 1)
        whole = np.clip(np.round(samples * full_scale), -full_scale, full_scale - 1) + (128 if width == 1 else 0)
        codec, data = 1, whole.astype("<i4").reshape(-1, 1).view(np.uint8)[:, :width].tobytes()
    shape = struct.pack("<HIIHH", channels, sample_rate, sample_rate * channels * width, channels * width, 8 * width)
    if channel_mask is None:
        description = struct.pack("<H", codec) + shape
    else:
        subformat = struct.pack("<I", codec) + bytes.fromhex("00001000800000aa00389b71")
        description = b"\xfe\xff" + shape + struct.pack("<HHI", 22, 8 * width, channel_mask) + subformat
    chunks = riff_chunk(b"fmt ", description) + riff_chunk(b"data", data)
    if loop is not None:
        chunks += riff_chunk(b"smpl", struct.pack("<28xI12xII8x", 1, loop[0], loop[1] - 1))
    return riff_chunk(b"RIFF", b"WAVE" + chunks)


def write_wav(path, samples, sample_rate, sample_format="s16", **options):
    Path(path).write_bytes(wav_bytes(samples, sample_rate, sample_format, **options))
    return Path(path)


def write_flac(path, samples, sample_rate, **options):
    """16-bit."""
    return encode(path, samples, sample_rate, "flac", "flac", **options)


def write_ogg(path, samples, sample_rate, **options):
    """Vorbis, from FFmpeg's own encoder, which takes only stereo, and garbles the right side if it differs."""
    return encode(path, samples, sample_rate, "ogg", "vorbis", codec_options={"strict": "experimental"}, **options)


def write_mp3(path, samples, sample_rate, **options):
    """With the LAME header that makes it gapless."""
    return encode(path, samples, sample_rate, "mp3", "libmp3lame", codec_options={"abr": "1"}, **options)


def encode(
    path,
    samples,
    sample_rate,
    container,
    codec,
    *,
    tags=None,
    layout=None,
    bit_rate=192_000,
    codec_options=None,
    container_options=None,
):
    """Encode with PyAV, or skip the test without it. `tags` is such as {"LOOPSTART": 100}."""
    av = pytest.importorskip("av")
    samples = _as_frames(samples).astype(np.float32)
    layout = layout or {1: "mono", 2: "stereo", 6: "5.1"}[samples.shape[1]]
    with open(path, "wb") as file, av.open(file, "w", container, container_options=container_options) as output:
        output.metadata.update({name: str(value) for name, value in (tags or {}).items()})
        stream = output.add_stream(codec, sample_rate, {"b": str(bit_rate), **(codec_options or {})}, layout=layout)
        for start in range(0, len(samples), 4096):
            frame = av.AudioFrame.from_ndarray(samples[start : start + 4096].reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.time_base, frame.pts = sample_rate, Fraction(1, sample_rate), start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return Path(path)


def _as_frames(samples):
    samples = np.ascontiguousarray(samples, np.float64)
    return samples[:, None] if samples.ndim == 1 else samples
