"""The peer in our benchmarks: OpenAL Soft, from the cyal wheel, rendering offline through its loopback device.

Linux only.
"""

import ctypes
import os
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

os.environ["ALSOFT_DRIVERS"] = "null"  # read once, on first use; keeps OpenAL away from the sound card

import cyal
from cyal.efx import EfxExtension

_FLOAT_FORMATS = {1: 0x10010, 2: 0x10011}  # AL_EXT_FLOAT32, by channel count

# The Linux wheel holds three copies of the library, and this is the one that cyal links to.
_library = ctypes.CDLL(str(Path(cyal.__file__).with_name("libopenal.so.1")))
_library.alcLoopbackOpenDeviceSOFT.restype = _library.alcCreateContext.restype = ctypes.c_void_p


@cache
def _object_maker() -> Any:
    """cyal can't open a loopback device, but its objects act on whichever context is current.

    So a context on a paused null device makes them while ours is current. When they are collected they look for
    themselves in that context and find nothing; closing ours is what frees them.
    """
    device = cyal.Device()
    context = cyal.Context(device)
    device.pause()
    return context


def _alc(name: str) -> int:
    return int(_library.alcGetEnumValue(None, f"ALC_{name}".encode()))


class OpenAL:
    """A stereo float context with the default resampler and no limiter. Keep only one open at a time.

    Sources, filters, slots and `context` (for its `listener` and `batch()`) are cyal's own objects.
    """

    def __init__(self, voices: int = 256, *, hrtf: bool = False, sample_rate: int = 48_000) -> None:
        self.context = _object_maker()
        settings = {
            "FORMAT_CHANNELS_SOFT": _alc("STEREO_SOFT"),
            "FORMAT_TYPE_SOFT": _alc("FLOAT_SOFT"),
            "FREQUENCY": sample_rate,
            "MONO_SOURCES": voices,
            "HRTF_SOFT": hrtf,
            "OUTPUT_LIMITER_SOFT": False,
        }
        attributes = np.array([*(word for name, value in settings.items() for word in (_alc(name), value)), 0], "i4")
        self._device = ctypes.c_void_p(_library.alcLoopbackOpenDeviceSOFT(None))
        self._loopback = ctypes.c_void_p(_library.alcCreateContext(self._device, attributes.ctypes))
        if not self._loopback:
            raise RuntimeError(f"OpenAL Soft refused a loopback context with {settings}")
        _library.alcMakeContextCurrent(self._loopback)
        if bool(self._device_setting("HRTF_SOFT")) != hrtf:
            self.close()
            raise RuntimeError(f"OpenAL Soft ignored hrtf={hrtf}")
        self._efx = EfxExtension(self.context)

    def _device_setting(self, name: str) -> int:
        value = ctypes.c_int()
        _library.alcGetIntegerv(self._device, _alc(name), 1, ctypes.byref(value))
        return value.value

    def buffer(self, samples: ArrayLike, sample_rate: int = 48_000) -> Any:
        """Upload `(frames,)` mono or `(frames, 2)` stereo samples."""
        frames = np.ascontiguousarray(samples, np.float32)
        buffer = self.context.gen_buffer()
        buffer.set_data(frames.tobytes(), sample_rate=sample_rate, format=_FLOAT_FORMATS[frames.size // len(frames)])
        return buffer

    def play(self, buffer: Any, *, start_frame: int = 0, **properties: Any) -> Any:
        """Start a `cyal.Source` with the given properties, such as `looping`, `position`, `gain` and `pitch`."""
        source = self.context.gen_source(buffer=buffer, **properties)
        source.set("sample_offset", start_frame)
        source.play()
        return source

    def delete(self, source: Any) -> None:
        _library.alDeleteSources(1, ctypes.byref(ctypes.c_uint(source.id)))

    def low_pass(self, high_gain: float, gain: float = 1.0) -> Any:
        """A filter for `source.direct_filter`, which copies it: assign it again after a change."""
        return self._efx.gen_filter(type="lowpass", gain=float(gain), gainhf=float(high_gain))

    def reverb(self, **properties: float) -> Any:
        """A slot holding the EFX reverb. Properties take the standard's names, such as `decay_time` and `gainhf`."""
        effect = self._efx.gen_effect(type="eaxreverb", **{name: float(value) for name, value in properties.items()})
        return self._efx.gen_auxiliary_effect_slot(effect=effect)

    def send(self, source: Any, slot: Any, through: Any = None) -> None:
        """Feed a source to a reverb slot, optionally through a filter."""
        self._efx.send(source, 0, slot, filter=through)

    def render(self, frames: int) -> NDArray[np.float32]:
        """Mix the next `(frames, 2)` samples on the calling thread."""
        samples = np.empty((frames, 2), np.float32)
        _library.alcRenderSamplesSOFT(self._device, samples.ctypes, frames)
        return samples

    def close(self) -> None:
        if self._loopback:
            _library.alcMakeContextCurrent(None)
            _library.alcDestroyContext(self._loopback)
            _library.alcCloseDevice(self._device)
            self._loopback = ctypes.c_void_p()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
