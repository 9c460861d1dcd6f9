"""miniaudio's contexts and devices, through its raw interface: its Python classes need the GIL to play."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from miniaudio import ffi, lib

from audio_ecs.errors import DeviceError, suggestion
from audio_ecs.mixer.feed import HEADER_BYTES, DeviceHeader, Feed, on_device

# Not the null backend, which would pass for a device, nor JACK, which prints on every failed try.
_BACKENDS = ("wasapi", "dsound", "winmm", "coreaudio", "sndio", "audio4", "oss", "pulseaudio", "alsa")


@dataclass(frozen=True)
class DeviceInfo:
    """An output that the system offers."""

    name: str
    is_default: bool


@dataclass(frozen=True)
class OpenDevice:
    name: str
    sample_rate: int
    substitute_reason: str | None
    """Why this isn't the device that was asked for."""
    handle: Any

    def start(self) -> None:
        _check(lib.ma_device_start(self.handle), f"{self.name} won't start")


@cache
def _quieten_alsa() -> None:
    """ALSA prints a page of errors for every try on a machine with no sound card. Ours says it in a line."""
    if sys.platform == "linux":
        with suppress(OSError):
            harmless = ctypes.CDLL(None).getpid
            ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(harmless)


def _check(result: int, problem: str) -> None:
    if result != lib.MA_SUCCESS:
        raise DeviceError(f"{problem} (miniaudio error {result})")


@contextmanager
def _context() -> Iterator[Any]:
    _quieten_alsa()
    context = ffi.new("ma_context*")
    backends = ffi.new("ma_backend[]", [getattr(lib, f"ma_backend_{name}") for name in _BACKENDS])
    _check(lib.ma_context_init(backends, len(backends), ffi.NULL, context), "no sound system is running")
    try:
        yield context
    finally:
        lib.ma_context_uninit(context)


def _outputs(context: Any) -> list[tuple[DeviceInfo, Any]]:
    infos, count = ffi.new("ma_device_info**"), ffi.new("ma_uint32*")
    _check(lib.ma_context_get_devices(context, infos, count, ffi.NULL, ffi.NULL), "the outputs can't be listed")
    return [
        (
            DeviceInfo(ffi.string(info.name).decode(errors="replace"), bool(info.isDefault)),
            ffi.new("ma_device_id*", info.id),
        )
        for info in infos[0][0 : count[0]]
    ] if count[0] else []  # fmt: skip


def list_devices() -> list[DeviceInfo]:
    """The outputs that `DeviceOutput` can be given by name. Empty where there is no sound system."""
    try:
        with _context() as context:
            return [info for info, _ in _outputs(context)]
    except DeviceError:
        return []


def best_match(wanted: str, names: list[str]) -> int | None:
    if wanted in names:
        return names.index(wanted)
    return next((index for index, name in enumerate(names) if wanted.casefold() in name.casefold()), None)


@contextmanager
def open_device(wanted: str | None, period_ms: float, feed: Feed) -> Iterator[OpenDevice]:
    """Open the named output, or the default if it is absent, at its own rate."""
    with ExitStack() as closing:
        context = closing.enter_context(_context())
        outputs = _outputs(context)
        names = [info.name for info, _ in outputs]
        index = best_match(wanted, names) if wanted else None
        reason = f"there is no output {wanted!r}{suggestion(wanted, names)}" if wanted and index is None else None

        config = lib.ma_device_config_init(lib.ma_device_type_playback)
        config.periodSizeInMilliseconds = round(period_ms)
        config.playback.channels, config.playback.format = 2, lib.ma_format_f32
        config.playback.pDeviceID = ffi.NULL if index is None else outputs[index][1]
        config.dataCallback = ffi.cast("ma_device_data_proc", on_device.address)
        memory = ctypes.create_string_buffer(HEADER_BYTES + ffi.sizeof("ma_device"))
        DeviceHeader.from_buffer(memory).feed = ctypes.addressof(feed)
        device = ffi.cast("ma_device*", ctypes.addressof(memory) + HEADER_BYTES)
        _check(lib.ma_device_init(context, ffi.addressof(config), device), reason or "no output device can be opened")
        closing.callback(lib.ma_device_uninit, device)
        closing.callback(lib.ma_device_stop, device)  # without this first, a dead server hangs the uninit
        default = next((info.name for info, _ in outputs if info.is_default), "default")
        yield OpenDevice(default if index is None else names[index], device.sampleRate, reason, device)
