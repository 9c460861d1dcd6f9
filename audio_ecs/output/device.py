"""Play through a sound device, and keep time while there is none."""

import time
from collections.abc import Callable

from audio_ecs.components.base import checked
from audio_ecs.components.kinds import Boolean, Maybe, Number, Text
from audio_ecs.logs import log
from audio_ecs.mixer.feed import push
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.output.base import DeviceState, DeviceStatus, Output
from audio_ecs.output.connection import Connection

_RATE_WITHOUT_DEVICE = 48_000
_LONGEST_PUSH_SECONDS = 0.02
_RETRY_SECONDS = 1.0
_OPEN_SECONDS = 3.0
_CLOSE_SECONDS = 2.0
_DEVICE_PERIODS = 3  # miniaudio's default; it doesn't tell what the driver granted


class DeviceOutput(Output):
    """A sound device, at its own rate. A lost or missing one is tried again once a second.

    Args:
        device: A name from `list_devices`, or part of one. While it is absent, the default plays instead.
        period_ms: How much the device asks for at a time. Less is more prompt, and breaks up more easily.
        mix_on_tick: False leaves all mixing to the device's thread, for a game short of frame time.
    """

    live = True

    def __init__(self, device: str | None = None, period_ms: float = 10, mix_on_tick: bool = True) -> None:
        self.device: str | None = checked("device", Maybe(Text()), device)
        self.period_ms: float = checked("period_ms", Number(1, 100), period_ms)
        self.mix_on_tick: bool = checked("mix_on_tick", Boolean(), mix_on_tick)
        self.sample_rate = _RATE_WITHOUT_DEVICE
        self.status = DeviceStatus(DeviceState.SILENT, reason="not opened yet")
        self.on_status: Callable[[DeviceStatus], None] = lambda _: None
        self.connection: Connection | None = None
        self._candidate: Connection | None = None
        self._released: list[Connection] = []
        self._next_try = 0.0
        self._reopening = False
        self._earlier_underruns = 0

    @property
    def underruns(self) -> int:
        connection = self.connection
        return self._earlier_underruns + (connection.feed.underruns if connection else 0)

    @property
    def latency(self) -> float:
        """About how many seconds pass between mixing a frame and hearing it."""
        connection = self.connection
        if not connection:
            return 0.0
        queued = int(connection.feed.written[0] - connection.feed.read[0])
        return queued / self.sample_rate + (_DEVICE_PERIODS - 1) * self.period_ms / 1000

    def open(self) -> None:
        super().open()
        self._candidate = Connection(self.device, self.period_ms, None)
        self._candidate.settled.wait(_OPEN_SECONDS)
        if self._candidate.device:
            self.sample_rate = self._candidate.device.sample_rate

    def start(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._mark_time(time.monotonic())
        first, self._candidate = self._candidate, None
        assert first
        if first.device and first.device.sample_rate == self.sample_rate:
            self._adopt(first, fade_in=False)
        else:
            self._give_up(first, first.error or "the device is not responding")

    def push(self, seconds: float) -> None:
        if self.connection is None:
            self._keep_time()
        elif self.mix_on_tick:
            frames = int(min(seconds, _LONGEST_PUSH_SECONDS) * self.sample_rate)
            push.run(self.connection.feed, self._renderer.state, frames)

    def reopen(self) -> None:
        """Connect afresh to `device`. What plays now goes on until the new connection runs."""
        if self._candidate:
            self._let_go(self._candidate)
        self._candidate, self._reopening, self._next_try = None, True, 0.0

    def supervise(self) -> None:
        """Called often, off the game thread. It never waits for a driver."""
        playing = self.connection
        if playing and playing.has_stalled():
            self._mark_time(playing.last_sign_of_life)
            self._drop_connection()
            self._report(DeviceStatus(DeviceState.SILENT, reason=f"{self.status.device} has stopped taking sound"))
        if self.connection is None:
            self._keep_time()
        if self._candidate:
            self._examine(self._candidate)
        elif time.monotonic() >= self._next_try:
            substituting = self.connection is not None and self.status.reason is not None and not self._reopening
            if self.connection is None or self._reopening or substituting:
                self._candidate = Connection(self.device, self.period_ms, self.sample_rate, exact=substituting)

    def close(self) -> None:
        self._drop_connection()
        if self._candidate:
            self._let_go(self._candidate)
        deadline = time.monotonic() + _CLOSE_SECONDS
        for connection in self._released:
            connection.join(max(0.0, deadline - time.monotonic()))
        super().close()

    def _examine(self, candidate: Connection) -> None:
        if candidate.device and candidate.feed.callbacks:
            self._candidate = None
            self._adopt(candidate, fade_in=True)
        elif candidate.error or (candidate.has_stalled() and candidate.device):
            self._candidate = None
            self._give_up(candidate, candidate.error or "the device is not taking sound")

    def _adopt(self, connection: Connection, fade_in: bool) -> None:
        assert connection.device
        self._drop_connection()
        connection.attach(self._renderer, fade_in)
        self.connection, self._reopening, self._next_try = connection, False, time.monotonic() + _RETRY_SECONDS
        self._report(DeviceStatus(DeviceState.PLAYING, connection.device.name, connection.device.substitute_reason))

    def _give_up(self, connection: Connection, reason: str) -> None:
        self._let_go(connection)
        self._next_try = time.monotonic() + _RETRY_SECONDS
        if self.connection is None:
            self._report(DeviceStatus(DeviceState.SILENT, reason=reason))

    def _drop_connection(self) -> None:
        if self.connection:
            self._earlier_underruns = self.underruns
            self._let_go(self.connection)
            self.connection = None

    def _let_go(self, connection: Connection) -> None:
        connection.release()
        self._released = [*filter(Connection.is_alive, self._released), connection]

    def _report(self, status: DeviceStatus) -> None:
        if status != self.status:
            self.status = status
            if status.reason:
                log.warning("%s: %s", f"playing on {status.device}" if status.device else "no sound", status.reason)
            self.on_status(status)

    def _mark_time(self, moment: float) -> None:
        self._clock_zero = moment - self._renderer.time

    def _keep_time(self) -> None:
        behind = time.monotonic() - self._clock_zero - self._renderer.time
        self._renderer.skip(max(0, int(behind * self.sample_rate)))
