"""miniaudio's contexts and devices, through its raw interface: its Python classes need the GIL to play."""

import ctypes
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from miniaudio import ffi, lib

from audio_ecs.errors import DeviceError, suggestion
from audio_ecs.mixer.output_ring import HEADER_BYTES, DeviceHeader, OutputRing, on_device, on_notice

# Not the null backend, which would pass for a device, nor JACK, which prints on every failed try.
_BACKEND_NAMES = ("wasapi", "dsound", "winmm", "coreaudio", "sndio", "audio4", "oss", "pulseaudio", "alsa")
BACKENDS: Sequence[int] = [getattr(lib, f"ma_backend_{name}") for name in _BACKEND_NAMES]


@dataclass(frozen=True)
class DeviceInfo:
    """An output that the system offers."""

    name: str
    is_default: bool


@dataclass(frozen=True)
class Request:
    """Which output to open, and how."""

    name: str | None
    period_ms: float
    backends: Sequence[int]
    exact: bool = False
    """Fail if it is absent, where otherwise the default stands in."""


@dataclass
class OpenDevice:
    name: str
    sample_rate: int
    follows_default: bool
    substitute_reason: str | None
    """Why this isn't the device that was asked for."""
    handle: Any

    @property
    def backend(self) -> int:
        return int(self.handle.pContext.backend)

    def start(self) -> None:
        _check(lib.ma_device_start(self.handle), f"{self.name} won't start")

    def refresh_name(self) -> None:
        """The system moves the sound when its default changes."""
        if self.follows_default:
            with suppress(DeviceError):
                self.name = _default_name(_outputs(self.handle.pContext))


def buffered_periods(backend: int) -> int:
    """About how much the driver holds. miniaudio doesn't tell what was granted, so this is what it asks for."""
    return 1 if backend == lib.ma_backend_pulseaudio else 3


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
def _context(backends: Sequence[int]) -> Iterator[Any]:
    _quieten_alsa()
    context, config = ffi.new("ma_context*"), lib.ma_context_config_init()
    config.threadPriority = lib.ma_thread_priority_realtime  # where that is forbidden, miniaudio settles for less
    result = lib.ma_context_init(list(backends), len(backends), ffi.addressof(config), context)
    _check(result, "no sound system is running")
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


def _default_name(outputs: list[tuple[DeviceInfo, Any]]) -> str:
    return next((info.name for info, _ in outputs if info.is_default), "default")


def list_devices() -> list[DeviceInfo]:
    """The outputs that `DeviceOutput` can be given by name. Empty where there is no sound system."""
    try:
        with _context(BACKENDS) as context:
            return [info for info, _ in _outputs(context)]
    except DeviceError:
        return []


def _best_match(wanted: str, names: list[str]) -> int | None:
    if wanted in names:
        return names.index(wanted)
    return next((index for index, name in enumerate(names) if wanted.casefold() in name.casefold()), None)


@contextmanager
def open_device(request: Request, ring: OutputRing) -> Iterator[OpenDevice]:
    """Open the named output, or the default if it is absent, at its own rate."""
    with ExitStack() as closing:
        context = closing.enter_context(_context(request.backends))
        outputs = _outputs(context)
        wanted, names = request.name, [info.name for info, _ in outputs]
        index = _best_match(wanted, names) if wanted else None
        reason = f"there is no output {wanted!r}{suggestion(wanted, names)}" if wanted and index is None else None
        if reason and request.exact:
            raise DeviceError(reason)

        config = lib.ma_device_config_init(lib.ma_device_type_playback)
        config.periodSizeInMilliseconds = round(request.period_ms)
        config.noFixedSizedCallback = True  # miniaudio would add a buffer of its own, and with it lag
        config.playback.channels, config.playback.format = 2, lib.ma_format_f32
        config.playback.channelMixMode = lib.ma_channel_mix_mode_simple  # the front pair of a surround device
        config.playback.pDeviceID = ffi.NULL if index is None else outputs[index][1]
        config.dataCallback = ffi.cast("ma_device_data_proc", on_device.address)
        config.notificationCallback = ffi.cast("ma_device_notification_proc", on_notice.address)
        memory = ctypes.create_string_buffer(HEADER_BYTES + ffi.sizeof("ma_device"))
        header = DeviceHeader.from_buffer(memory)
        header.ring, header.reroute_notice = ctypes.addressof(ring), lib.ma_device_notification_type_rerouted
        device = ffi.cast("ma_device*", ctypes.addressof(memory) + HEADER_BYTES)
        problem = "no output device can be opened" if index is None else f"{names[index]} can't be opened"
        _check(lib.ma_device_init(context, ffi.addressof(config), device), problem)
        closing.callback(lib.ma_device_uninit, device)
        closing.callback(lib.ma_device_stop, device)  # without this first, a dead server hangs the uninit
        name = _default_name(outputs) if index is None else names[index]
        yield OpenDevice(name, device.sampleRate, index is None, reason, device)
