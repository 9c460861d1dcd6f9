"""One attempt at a device, on a thread of its own, as drivers can hang while opening or closing."""

import ctypes
import threading
import time

import numpy as np

from audio_ecs.errors import DeviceError
from audio_ecs.mixer.feed import RING_FRAMES, Feed
from audio_ecs.mixer.rate_bridge import RateBridge, convert, new_bridge
from audio_ecs.mixer.renderer import Renderer, plugin
from audio_ecs.output.backend import OpenDevice, best_match, list_devices, open_device

_STALL_SECONDS = 0.4
_FIRST_CALLBACK_SECONDS = 4.0


class Connection(threading.Thread):
    """The device plays silence until it is attached to a mixer."""

    def __init__(self, wanted: str | None, period_ms: float, mixer_rate: int | None, exact: bool = False) -> None:
        super().__init__(name="audio_ecs device", daemon=True)
        self.wanted, self._period_ms, self._mixer_rate, self._exact = wanted, period_ms, mixer_rate, exact
        indices = {"read": np.zeros(1, np.int64), "written": np.zeros(1, np.int64)}
        self.feed = Feed(ring=np.zeros(2 * RING_FRAMES, np.float32), **indices)
        self.device: OpenDevice | None = None
        self.error: str | None = None
        self.settled = threading.Event()
        """Set once the device runs, or has failed to."""
        self._released = threading.Event()
        self._renderer: Renderer | None = None
        self._bridge: RateBridge | None = None
        self._callbacks_seen, self.last_sign_of_life = 0, time.monotonic()
        self._missed_checks = 0
        self.start()

    def run(self) -> None:
        try:
            if self._exact and best_match(self.wanted or "", [info.name for info in list_devices()]) is None:
                raise DeviceError(f"there is no output {self.wanted!r}")
            with open_device(self.wanted, self._period_ms, self.feed) as device:
                if self._mixer_rate not in (None, device.sample_rate):
                    self._bridge = new_bridge(self._mixer_rate or 0, device.sample_rate)
                    self.feed.bridge = plugin(convert, self._bridge)
                device.start()
                self.device, self.last_sign_of_life = device, time.monotonic()
                self.settled.set()
                self._released.wait()
        except DeviceError as error:
            self.error = str(error)
        finally:
            self.settled.set()

    def attach(self, renderer: Renderer, fade_in: bool) -> None:
        self._renderer = renderer  # this thread keeps it alive for as long as the device may call
        self.feed.fade_frames = renderer.state.declick_frames if fade_in else 0
        self.feed.mixer = ctypes.addressof(renderer.state)

    def release(self) -> None:
        self.feed.mixer = 0
        self._released.set()

    def has_stalled(self) -> bool:
        """A lost device gives no notice: its callbacks just stop."""
        now, callbacks = time.monotonic(), self.feed.callbacks
        if callbacks != self._callbacks_seen:
            self._callbacks_seen, self.last_sign_of_life, self._missed_checks = callbacks, now, 0
            return False
        # After the whole process was suspended, the first check comes before the first callback.
        self._missed_checks += 1
        patience = _STALL_SECONDS + 3 * self._period_ms / 1000 if callbacks else _FIRST_CALLBACK_SECONDS
        return self._missed_checks > 3 and now - self.last_sign_of_life > patience
