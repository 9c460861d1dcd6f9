"""Mix into memory, for tests and for rendering files."""

from ctypes import addressof, c_float

import numpy as np

from audio_ecs.assets.reader import Frames
from audio_ecs.components.base import checked
from audio_ecs.components.kinds import Whole
from audio_ecs.mixer.render import mix_into
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.output.base import DeviceState, DeviceStatus, Output


class OfflineOutput(Output):
    """Time passes only in ticks, each of which mixes exactly its own frames. They are kept until taken."""

    live = False

    def __init__(self, sample_rate: int = 48_000) -> None:
        self.sample_rate = checked("sample_rate", Whole(8000, 192_000), sample_rate)
        self.status = DeviceStatus(DeviceState.OFFLINE)
        self.chunks: list[Frames] = []
        self._owed = 0.0

    def start(self, renderer: Renderer) -> None:
        self._mixer = renderer.state

    def push(self, seconds: float) -> None:
        self._owed += seconds * self.sample_rate
        frames = round(self._owed)
        self._owed -= frames
        if frames > 0:
            chunk = np.empty(2 * frames, np.float32)
            mix_into.run(self._mixer, addressof(c_float.from_buffer(chunk.data)), frames)
            self.chunks.append(chunk)

    def take(self) -> Frames:
        """The frames not yet taken, as float32 of shape (frames, 2)."""
        return self.take_from(0)

    def take_from(self, chunk: int) -> Frames:
        taken = np.concatenate([np.zeros(0, np.float32), *self.chunks[chunk:]])
        del self.chunks[chunk:]
        return taken.reshape(-1, 2)
