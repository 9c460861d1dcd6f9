"""What `AudioSystem` asks of an output."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum

from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.renderer import Renderer


class DeviceState(StrEnum):
    """Whether sound is reaching anyone."""

    PLAYING = "playing"
    SILENT = "silent"
    OFFLINE = "offline"
    CLOSED = "closed"


@dataclass(frozen=True)
class DeviceStatus:
    """The output's state, the device's name while it plays, and the reason for anything amiss."""

    state: DeviceState
    device: str | None = None
    reason: str | None = None


class Output(ABC):
    live: bool
    status: DeviceStatus
    sample_rate: int
    _taken = False

    def open(self) -> None:
        """Settle `sample_rate`."""
        if self._taken:
            raise AudioValueError("an output serves one AudioSystem only; make a new one")
        self._taken = True

    @abstractmethod
    def start(self, renderer: Renderer) -> None: ...

    @abstractmethod
    def push(self, seconds: float) -> None:
        """Mix a tick's frames."""

    def wait_until_ready(self) -> None:  # noqa: B027
        """Wait for a device that is starting. The caller doesn't hold the engine's lock."""

    def close(self) -> None:
        self.status = DeviceStatus(DeviceState.CLOSED)
