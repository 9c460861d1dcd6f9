"""One attempt at a device, on a thread of its own, as drivers can hang while opening or closing."""

import ctypes
import threading
import time

from audio_ecs.dsp.block import DECLICK_SECONDS
from audio_ecs.errors import DeviceError
from audio_ecs.mixer.output_ring import new_output_ring
from audio_ecs.mixer.rate_bridge import RateBridge, convert, new_bridge
from audio_ecs.mixer.renderer import Renderer, plugin
from audio_ecs.output.backend import BACKENDS, OpenDevice, Request, buffered_periods, open_device

_STALL_SECONDS = 0.4
_FEWEST_CHECKS = 8
WAKING_SECONDS = 4.0  # wireless headphones and receivers are slow to start
_PREFILL_PERIODS = 5  # more than a driver takes to fill its buffer, which it does even while suspended
_PROOF_SECONDS = 0.05
_REROUTE_POLL_SECONDS = 0.1
USUAL_RATE = 48_000


def mixer_rate_for(device_rate: int) -> int:
    """A headset's low rate would dull the whole run, and a high one would multiply the cost of mixing."""
    return device_rate if 44_100 <= device_rate <= USUAL_RATE else USUAL_RATE


class Connection(threading.Thread):
    """The device plays silence until it is attached to a mixer."""

    def __init__(self, request: Request, mixer_rate: int | None) -> None:
        super().__init__(name="audio_ecs device", daemon=True)
        self.request, self._mixer_rate, self._period = request, mixer_rate, request.period_ms / 1000
        self.ring = new_output_ring()
        self.device: OpenDevice | None = None
        self.backend, self.driver_latency = BACKENDS[0], 0.0
        self.error: str | None = None
        self.was_rerouted = False
        """The system has moved it to another output, whose rate may differ. Whoever looks into that clears this."""
        self.settled = threading.Event()
        """Set once the device runs, or has failed to."""
        self._released = threading.Event()
        self._renderer: Renderer | None = None
        self._bridge: RateBridge | None = None
        self._frames_seen = self._missed_checks = 0
        self.last_sign_of_life = self._last_check = time.monotonic()
        try:
            self.start()
        except RuntimeError as error:  # the system is out of threads, or Python is exiting
            self.error = str(error)
            self.settled.set()

    @property
    def takes_sound(self) -> bool:
        """Whether the device has shown that it plays, and doesn't merely open."""
        proof = _PREFILL_PERIODS * self._period + _PROOF_SECONDS
        return self.device is not None and self.ring.device_frames > proof * self.device.sample_rate

    def is_like(self, other: "Connection") -> bool:
        """Whether both play on the system's default output, at one rate and for one request."""
        if not (self.device and other.device and self.request.name == other.request.name):
            return False
        both_default = self.device.follows_default and other.device.follows_default
        return both_default and self.device.sample_rate == other.device.sample_rate

    def run(self) -> None:
        try:
            with open_device(self.request, self.ring) as device:
                self._start(device)
                self._wait_for_release(device)
        except Exception as error:
            self.error = str(error) if isinstance(error, DeviceError) else repr(error)
        finally:
            self.settled.set()

    def attach(self, renderer: Renderer, fade_in: bool) -> None:
        self._renderer = renderer  # this thread keeps it alive for as long as the device may call
        self.ring.gain = 0.0 if fade_in else 1.0
        self.ring.mixer = ctypes.addressof(renderer.state)

    def release(self) -> None:
        """Fade out and close, without waiting for either."""
        self.ring.mixer = 0
        self._released.set()

    def has_stalled(self) -> bool:
        """A lost device gives no notice: its callbacks just stop."""
        now, frames, last_check = time.monotonic(), self.ring.device_frames, self._last_check
        self._last_check = now
        if self.device and frames != self._frames_seen:
            # If Python has stalled since the last check, the device may have died well before now.
            self.last_sign_of_life = min(now, last_check + (frames - self._frames_seen) / self.device.sample_rate)
            self._frames_seen, self._missed_checks = frames, 0
            return False
        # After the whole process was suspended, the first check comes before the first callback.
        self._missed_checks += 1
        patience = _STALL_SECONDS + 3 * self._period if self._renderer else WAKING_SECONDS
        return self._missed_checks > _FEWEST_CHECKS and now - self.last_sign_of_life > patience

    def _start(self, device: OpenDevice) -> None:
        mixer_rate = self._mixer_rate or mixer_rate_for(device.sample_rate)
        self.ring.pace(mixer_rate, self._period)
        if mixer_rate != device.sample_rate:
            self._bridge = new_bridge(mixer_rate, device.sample_rate)
            self.ring.bridge = plugin(convert, self._bridge)
        self.backend, self.driver_latency = device.backend, buffered_periods(device.backend) * self._period
        device.start()
        self.last_sign_of_life, self.device = time.monotonic(), device
        self.settled.set()

    def _wait_for_release(self, device: OpenDevice) -> None:
        reroutes_seen = 0
        while not self._released.wait(_REROUTE_POLL_SECONDS):
            if reroutes_seen != self.ring.reroutes:
                reroutes_seen = self.ring.reroutes
                device.refresh_name()
                self.was_rerouted = True
        if self._renderer:
            time.sleep(DECLICK_SECONDS + self._period + self.driver_latency)  # stopping drops what is unplayed
