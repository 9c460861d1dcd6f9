"""Play through a sound device, and keep time while there is none."""

import atexit
import time
from collections.abc import Callable

from audio_ecs.components.base import checked
from audio_ecs.components.kinds import Boolean, Maybe, Number, Text
from audio_ecs.logs import log
from audio_ecs.mixer.output_ring import push
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.output.backend import BACKENDS, Request
from audio_ecs.output.base import DeviceState, DeviceStatus, Output
from audio_ecs.output.connection import USUAL_RATE, WAKING_SECONDS, Connection, mixer_rate_for
from audio_ecs.output.silent_clock import SilentClock

_LONGEST_PUSH_SECONDS = 0.02
_RETRY_SECONDS = 1.0
_OPEN_SECONDS = 3.0
_CLOSE_SECONDS = 2.0
_READY_POLL_SECONDS = 0.005
_HUNG_BEFORE_BACKING_OFF = 2


class DeviceOutput(Output):
    """A sound device. A lost or missing one is tried again once a second.

    Args:
        device: A name from `list_devices`, or part of one. While it is absent, the default plays instead.
        period_ms: How much the device buffers at a time. Less is more prompt, and breaks up more easily.
        mix_on_tick: False leaves all mixing to the device's thread, for a game short of frame time.
    """

    live = True

    def __init__(self, device: str | None = None, period_ms: float = 10, mix_on_tick: bool = True) -> None:
        self.device: str | None = checked("device", Maybe(Text()), device)
        self.period_ms: float = checked("period_ms", Number(1, 100), period_ms)
        self.mix_on_tick: bool = checked("mix_on_tick", Boolean(), mix_on_tick)
        self.sample_rate = USUAL_RATE
        self.status = DeviceStatus(DeviceState.SILENT, reason="not opened yet")
        self.on_status: Callable[[DeviceStatus], None] = lambda _: None
        self.connection: Connection | None = None
        self._candidate: Connection | None = None
        self._released: list[Connection] = []
        self._backends = BACKENDS
        self._opened_in_time = False
        self._problem: str | None = None
        self._next_try = 0.0
        self._earlier_underruns = 0

    @property
    def underruns(self) -> int:
        connection = self.connection
        return self._earlier_underruns + (connection.ring.underruns if connection else 0)

    @property
    def latency(self) -> float:
        """About how many seconds pass between mixing a frame and hearing it."""
        connection = self.connection
        if not connection:
            return 0.0
        queued = max(0, int(connection.ring.written[0] - connection.ring.read[0]))
        return queued / self.sample_rate + connection.driver_latency

    def open(self) -> None:
        super().open()
        # A device that outlives Python crashes it. This covers a Ctrl-C in AudioSystem's own opening or closing.
        atexit.register(self.close)
        self._candidate = Connection(Request(self.device, self.period_ms, self._backends), None)
        self._candidate.settled.wait(_OPEN_SECONDS)
        if device := self._candidate.device:
            self.sample_rate, self._opened_in_time = mixer_rate_for(device.sample_rate), True

    def start(self, renderer: Renderer) -> None:
        self._renderer, self._clock = renderer, SilentClock(renderer)
        first = self._candidate
        assert first
        if self._opened_in_time:
            self._adopt(first, fade_in=False)
        else:
            self._give_up(first, first.error or "the sound system is not responding")
        self._report()

    def push(self, seconds: float) -> None:
        if self.connection is None:
            self._clock.advance()
        elif self.mix_on_tick:
            frames = int(min(seconds, _LONGEST_PUSH_SECONDS) * self.sample_rate)
            push.run(self.connection.ring, self._renderer.state, frames)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _OPEN_SECONDS + WAKING_SECONDS
        while self._is_starting() and time.monotonic() < deadline:
            time.sleep(_READY_POLL_SECONDS)

    def reopen(self) -> None:
        """Go over to `device`. What plays now goes on until the new connection runs."""
        self._drop_candidate()
        self._next_try = 0.0
        if self.connection:
            self._problem = None

    def supervise(self) -> None:
        """Called often, off the game thread. It never waits for a driver."""
        if self.status.state is DeviceState.CLOSED:
            return
        playing = self.connection
        if playing and playing.has_stalled():
            self._problem = _not_taking_sound(playing)
            self._clock.resume_from(playing.last_sign_of_life)
            self._drop_connection()
            self._drop_candidate()
        on_time = self.connection is not None or self._clock.advance()
        if self._candidate:
            self._examine(self._candidate, on_time)
        elif time.monotonic() >= self._next_try:
            self._try_for_better()
        self._report()

    def close(self) -> None:
        self._drop_connection()
        self._drop_candidate()
        super().close()
        deadline = time.monotonic() + _CLOSE_SECONDS
        for connection in filter(Connection.is_alive, self._released):
            connection.join(max(0.0, deadline - time.monotonic()))
        self._released = []
        atexit.unregister(self.close)

    def _is_as_asked(self, playing: Connection | None) -> bool:
        return playing is not None and playing.request.name == self.device

    def _is_starting(self) -> bool:
        """Whether a device, or a change of device, has yet to take sound or to fail."""
        playing = self.connection
        if self.status.state is DeviceState.CLOSED:
            return False
        if playing and not playing.takes_sound:
            return True
        # The status is set last, so whoever waited sees that of the new device.
        as_asked = self._is_as_asked(playing)
        return not (as_asked or self._problem) or self._current_status() != self.status

    def _try_for_better(self) -> None:
        playing = self.connection
        as_asked = self._is_as_asked(playing)
        substituting = playing and playing.device and playing.device.substitute_reason
        # miniaudio reaches the rate of a new default output with a poor resampler, and only opening it tells that rate.
        rerouted = playing is not None and playing.was_rerouted
        if not as_asked or substituting or rerouted:
            request = Request(self.device, self.period_ms, self._backends, exact=as_asked and not rerouted)
            self._candidate = Connection(request, self.sample_rate)

    def _examine(self, candidate: Connection, on_time: bool) -> None:
        if candidate.error:
            self._give_up(candidate, candidate.error)
        elif self.connection and candidate.is_like(self.connection):
            self._drop_candidate()
            self.connection.was_rerouted, self._problem = False, None
        elif candidate.has_stalled():
            self._give_up(candidate, _not_taking_sound(candidate))
        elif candidate.takes_sound and on_time:
            self._adopt(candidate, fade_in=True)

    def _adopt(self, connection: Connection, fade_in: bool) -> None:
        self._drop_connection()
        connection.attach(self._renderer, fade_in)
        self.connection, self._candidate, self._problem = connection, None, None
        self._next_try = time.monotonic() + _RETRY_SECONDS
        # While a sound server restarts, the next backend would seize the card and lock the server out.
        self._backends = [connection.backend]

    def _give_up(self, candidate: Connection, problem: str) -> None:
        self._drop_candidate()
        hung = sum(connection is not candidate for connection in self._released)
        wait = _RETRY_SECONDS * 2 ** max(0, hung - _HUNG_BEFORE_BACKING_OFF)
        self._problem, self._next_try = problem, time.monotonic() + wait

    def _drop_connection(self) -> None:
        if self.connection:
            self._earlier_underruns = self.underruns
            self._let_go(self.connection)
            self.connection = None

    def _drop_candidate(self) -> None:
        if self._candidate:
            self._let_go(self._candidate)
            self._candidate = None

    def _let_go(self, connection: Connection) -> None:
        connection.release()
        self._released = [*filter(Connection.is_alive, self._released), connection]

    def _current_status(self) -> DeviceStatus:
        connection = self.connection
        if connection and (device := connection.device):
            return DeviceStatus(DeviceState.PLAYING, device.name, self._problem or device.substitute_reason)
        return DeviceStatus(DeviceState.SILENT, reason=self._problem)

    def _report(self) -> None:
        if (status := self._current_status()) != self.status:
            self.status = status
            if status.reason:
                log.warning("%s: %s", f"playing on {status.device}" if status.device else "no sound", status.reason)
            self.on_status(status)


def _not_taking_sound(connection: Connection) -> str:
    device = connection.device
    return f"{device.name} is not taking sound" if device else "the sound system is not responding"
