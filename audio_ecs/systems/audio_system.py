"""The one processor that a game registers."""

import atexit
import os
import time
from pathlib import Path
from typing import Any, Self

import esper

from audio_ecs.assets.reader import Frames
from audio_ecs.components.base import checked
from audio_ecs.components.kinds import FilePath, Maybe, Number, Part, PathOrName, Whole
from audio_ecs.components.settings import VOICE_LIMIT
from audio_ecs.components.spaces import Space, Space3D
from audio_ecs.errors import AudioError
from audio_ecs.output.base import Output
from audio_ecs.output.device import DeviceOutput
from audio_ecs.output.offline import OfflineOutput
from audio_ecs.sealed import Sealed
from audio_ecs.systems.console import Console
from audio_ecs.systems.controls import Controls
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.housekeeping import Housekeeper
from audio_ecs.systems.music.controls import Music
from audio_ecs.systems.sounds.events import AudioEvent, DeviceChanged
from audio_ecs.systems.stages.pipeline import Pipeline
from audio_ecs.systems.world.listeners import Camera
from audio_ecs.systems.world.positions import PositionFrom

_RENDER_TICK = 1 / 60
_SEED = Whole(-(2**63), 2**64)


class AudioSystem(Sealed, Controls, esper.Processor):
    """Plays the audio components of whichever esper world is current. Add it last: `priority=-100`.

    Args:
        output: A `DeviceOutput` or an `OfflineOutput`. None opens the default device, or runs silent.
        max_voices: How many sounds are mixed at once. The rest go virtual.
        assets: The folder that clip paths are relative to.
        space: What coordinates mean. None is `Space3D()`; a 2D game wants `TopDown` or `SideView`.
        hrtf: For headphones: True, or a SOFA file.
        seed: For everything random.
        position: Lets the game's own component stand in for `Transform`.
        listener: Gives a listener's position or `Transform` each tick, for a camera that is no entity.

    Attributes:
        events: The last tick's events.
        music: Tracks, beats and stingers.
        cues: Sounds with variety, by name.
        footsteps: For reporting stairs, jumps and landings.
        acoustics: Rooms, walls and the head.
    """

    _advice = "see audio.settings, and for volumes audio.mixer.bus(name)"

    def __init__(
        self,
        output: Output | None = None,
        *,
        max_voices: int = 256,
        assets: PathOrName = ".",
        space: Space | None = None,
        hrtf: bool | PathOrName = False,
        seed: int = 0,
        position: PositionFrom[Any] | None = None,
        listener: Camera | None = None,
    ) -> None:
        output = checked("output", Maybe(Part(Output)), output) or DeviceOutput()
        max_voices = checked("max_voices", VOICE_LIMIT, max_voices)
        folder = Path(os.path.abspath(checked("assets", FilePath(), assets)))
        space = checked("space", Maybe(Part(Space)), space) or Space3D()
        position = checked("position", Maybe(Part(PositionFrom)), position)
        output.open()
        try:
            self.engine = engine = Engine(output, max_voices, folder, space, position)
            engine.sounds.random.seed(checked("seed", _SEED, seed) % 2**64)
            engine.settings.device = output.device if isinstance(output, DeviceOutput) else None
            self.batch, self.listener = engine.batch, listener
            output.start(engine.renderer)
            self.pipeline = pipeline = Pipeline(engine)
            engine.settings.hrtf = hrtf  # type: ignore[assignment]
        except BaseException:
            output.close()
            raise
        self.events: list[AudioEvent] = []
        self.game_components: dict[str, type] = {}
        self.processors, self.acoustics = pipeline.processors, pipeline.acoustics
        self.music, self.cues, self.footsteps = (
            Music(engine, pipeline.director),
            engine.sounds.cues,
            pipeline.sync.walkers,
        )
        self._housekeeper: Housekeeper | None = None
        if isinstance(output, DeviceOutput):
            output.on_status = lambda status: engine.sounds.events.append(DeviceChanged(status))
            self._housekeeper = Housekeeper(engine, output, pipeline.between_ticks)
            self._housekeeper.start()
            atexit.register(self.close)
        self._seal()

    def process(self, *args: Any, **kwargs: Any) -> None:
        """One tick. Live, it ignores its arguments; offline, the first is the step in seconds."""
        self.update(None if self._housekeeper else args[0] if args else kwargs.get("dt"))

    def update(self, dt: float | None = None) -> None:
        """One tick, outside `esper.process`. Offline, `dt` is the step in seconds: at most 1, and 1/60 if None."""
        if housekeeper := self._housekeeper:
            now = time.perf_counter()
            dt, housekeeper.last_tick = now - housekeeper.last_tick, now
        elif type(dt) is not float or not 0 <= dt <= 1:
            dt = _RENDER_TICK if dt is None else checked("an offline step, in seconds,", Number(0, 1), dt)
        self.__dict__["events"] = events = self.pipeline.tick(dt)  # past `Sealed`, which is slow
        for event in events:
            esper.dispatch_event(event.name, event)

    def render(self, seconds: float) -> Frames:
        """Offline: tick the audio alone at 60 Hz, and return those frames as float32 of shape (frames, 2)."""
        output, seconds = self.output, checked("seconds", Number(0, 86_400), seconds)
        if not isinstance(output, OfflineOutput):
            raise AudioError("render needs AudioSystem(OfflineOutput())")
        first_chunk = len(output.chunks)
        ticks = int(seconds / _RENDER_TICK + 1e-6)
        for _ in range(ticks):
            self.update(_RENDER_TICK)
        if (rest := seconds - ticks * _RENDER_TICK) > 1e-7:
            self.update(rest)
        return output.take_from(first_chunk)

    def console(self, line: str) -> str:
        """The reply to a line typed at the game's console. `audio_help` lists the commands."""
        return Console(self).run(line)

    def wait_until_ready(self) -> None:
        """Wait until the clips named so far are loaded, and the device is taking sound or has failed.

        No game needs this, as ticks go on meanwhile. Behind a loading screen, it lets a level's sounds start together.
        """
        self.pipeline.load_named_clips()
        self.output.wait_until_ready()

    def close(self) -> None:
        """Stop all sound and let go of the device. Afterwards, only saving and loading raise. Exiting does this too."""
        self.pipeline.close()
        atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
