"""The one processor that a game registers."""

import atexit
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import esper
from numpy.random import PCG64
from pyglm import glm

from audio_ecs.assets.library import ClipLibrary
from audio_ecs.assets.reader import Frames
from audio_ecs.components.base import checked
from audio_ecs.components.kinds import (
    ENTITY,
    SECONDS,
    Coordinates,
    FilePath,
    Maybe,
    Number,
    Part,
    PathOrName,
    VectorLike,
    Whole,
    is_finite,
)
from audio_ecs.components.settings import VOICE_LIMIT, Settings
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spaces import Space, Space3D
from audio_ecs.errors import AudioError, AudioValueError
from audio_ecs.mixer.buses.mixer import Mixer
from audio_ecs.output.base import Output
from audio_ecs.output.device import DeviceOutput
from audio_ecs.output.offline import OfflineOutput
from audio_ecs.sealed import Sealed
from audio_ecs.systems.console import Console
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.housekeeping import Housekeeper
from audio_ecs.systems.inspection.explanation import Explanation, explain, explain_absence
from audio_ecs.systems.inspection.stats import Stats, collect_stats
from audio_ecs.systems.music.controls import Music
from audio_ecs.systems.sounds.events import AudioEvent, DeviceChanged, EndReason
from audio_ecs.systems.sounds.sound import Instance, Sound
from audio_ecs.systems.stages.pipeline import Pipeline
from audio_ecs.systems.world.listeners import Camera
from audio_ecs.systems.world.membership import record_of
from audio_ecs.systems.world.positions import PositionFrom

_RENDER_TICK = 1 / 60
_POSITION = Coordinates()
_SEED = Whole(-(2**63), 2**64)


class AudioSystem(Sealed, esper.Processor):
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
            engine.sounds.random.bit_generator.state = PCG64(checked("seed", _SEED, seed) % 2**64).state
            engine.settings.device = output.device if isinstance(output, DeviceOutput) else None
            self.listener = listener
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

    @property
    def output(self) -> Output:
        """Where the sound goes. Its `status` says whether a device is playing, and if not, why."""
        return self.engine.output

    @property
    def clips(self) -> ClipLibrary:
        """The loaded clips."""
        return self.engine.clips

    @property
    def mixer(self) -> Mixer:
        """The buses."""
        return self.engine.mixer

    @property
    def settings(self) -> Settings:
        """Switches for all sound. Assigning a `Settings` applies the fields that it was given."""
        return self.engine.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        for name, value in list(vars(checked("settings", Part(Settings), settings)).items()):
            setattr(self.engine.settings, name, value)

    @property
    def time(self) -> float:
        """The audio clock: seconds of sound mixed so far. `start_at` counts on it."""
        return self.engine.renderer.time

    @property
    def heard_time(self) -> float:
        """The time on that clock that is reaching the player's ears. Live, it moves smoothly between ticks."""
        with self.engine.lock:
            return self.pipeline.director.clock.now()

    @property
    def stats(self) -> Stats:
        """Voices, load and the device's state. Any thread may read it."""
        dropped = self._housekeeper.dropped_events if self._housekeeper else 0
        with self.engine.lock:
            return collect_stats(self.engine, self.pipeline.seconds_by_processor(), dropped)

    @property
    def max_voices(self) -> int:
        """How many sounds are mixed at once. Music plays beyond it."""
        return self.engine.pool.state.max_voices

    @max_voices.setter
    def max_voices(self, count: int) -> None:
        count = checked("max_voices", VOICE_LIMIT, count)
        with self.engine.lock:
            self.engine.renderer.make_room(count)
            self.engine.pool.state.max_voices = count
            self.pipeline.spatial.publish()

    @property
    def space(self) -> Space:
        """What coordinates mean. Its fields are live, such as `view` when the window is resized."""
        return self.engine.poses.space

    @space.setter
    def space(self, space: Space) -> None:
        with self.engine.lock:
            self.pipeline.spatial.use_space(checked("space", Part(Space), space))

    @property
    def listener(self) -> Camera | None:
        """Gives the pose of a listener that is no entity."""
        return self.engine.listeners.camera

    @listener.setter
    def listener(self, camera: Camera | None) -> None:
        if camera is not None and not callable(camera):
            raise AudioValueError(f"listener must be a function that gives a position or a Transform (got {camera!r})")
        self.engine.listeners.camera = camera

    def process(self, *args: Any, **kwargs: Any) -> None:
        """One tick. Live, it ignores its arguments; offline, the first is the step in seconds."""
        self.update(None if self._housekeeper else args[0] if args else kwargs.get("dt"))

    def update(self, dt: float | None = None) -> None:
        """One tick, outside `esper.process`. Offline, `dt` is the step in seconds: at most 1, and 1/60 if None."""
        sounds = self.engine.sounds
        with self.engine.lock:
            if sounds.in_tick:
                self.events = []
                return
            if not sounds.closed:  # else there are only the events of `close` to send
                self._tick(dt)
            self.events, sounds.events = sounds.events, []
        for event in self.events:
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

    def play(
        self,
        clip: PathOrName | Sequence[PathOrName],
        *,
        at: VectorLike | None = None,
        follow: int | None = None,
        **fields: Any,
    ) -> Sound:
        """Play a sound that needs no entity, with any fields of `AudioSource`. A clip that isn't loaded loads now.

        It is unpositioned and starts at once, unless it is `at` a position or has an entity to `follow`; then it
        starts with the next tick. A one-shot outlives the entity it follows, and a loop stops with it.
        """
        engine, sounds = self.engine, self.engine.sounds
        with engine.lock:
            sound = Sound(sounds, AudioSource(clip, **fields))
            if follow is not None:
                self._follow(sound, follow, at)
            elif at is not None:
                position = glm.vec3(checked("at", _POSITION, at))
                if not is_finite(position):
                    raise AudioValueError(f"at must be finite (got {at!r})")
                sound.fixed_position, sound.world = position, engine.current_world()
            if sound.source.playing:
                sounds.start(sound, wait_for_clip=True)
                if sound.run and sound.run.row not in sounds.waiting:
                    sounds.flush()
        return sound

    def sound(self, entity: int) -> Sound:
        """The handle on an entity's source or music."""
        entity = checked("entity", ENTITY, entity)
        with self.engine.lock:
            world = self.engine.current_world()
            sound = self.pipeline.sync.sound_of(world, entity) or self.pipeline.director.sound_of(world, entity)
        if sound is None:
            raise AudioValueError(f"entity {entity!r} has no AudioSource, and no MusicState that is playing")
        return sound

    def sounds(self, bus: str | None = None, *, loops_only: bool = False) -> list[Sound]:
        """The sounds that have yet to end: all, or those on a bus and its descendants, or the loops alone."""
        return [sound for sound in self._handles(bus, loops_only) if not sound._lined_up]

    def count(self, bus: str | None = None, *, loops_only: bool = False) -> int:
        """How many `sounds` there are."""
        return len(self.sounds(bus, loops_only=loops_only))

    def pause(self, bus: str | None = None, *, loops_only: bool = False) -> None:
        """Hold these `sounds`. Any that start later play, such as a pause menu's clicks."""
        self.engine.sounds.set_group_pause(self._group(bus, loops_only, 0.0), True)

    def resume(self, bus: str | None = None, *, loops_only: bool = False) -> None:
        """Undo `pause`. A sound that has its own `paused` set stays so."""
        self.engine.sounds.set_group_pause(self._handles(bus, loops_only), False)

    def stop(self, bus: str | None = None, *, loops_only: bool = False, fade_out: float | None = None) -> None:
        """Stop these `sounds`, each with its own `fade_out` unless one is given."""
        fade_out = checked("fade_out", Maybe(SECONDS), fade_out)
        self.engine.sounds.stop_all(self._group(bus, loops_only, fade_out), fade_out)

    def on_settings_change(self, callback: Callable[[str], object]) -> None:
        """Call this with the name of each setting that changes, or one such as "music.user_volume"."""
        self.pipeline.spatial.callbacks.append(callback)

    def reset_settings(self) -> None:
        """Restore the default settings, and every bus's `user_volume`."""
        defaults = {name: getattr(Settings, name) for name in Settings.kinds}
        defaults["doppler_scale"] = self.space.doppler_scale
        self.settings = Settings(**defaults)
        for bus in self.mixer.buses:
            bus.user_volume = 1.0

    def explain(self, sound: int | Sound) -> Explanation:
        """Why an entity's sound, or a `Sound`, is heard as it is or not at all. It prints well."""
        with self.engine.lock:
            if isinstance(sound, Sound):
                return explain(self.engine, sound)
            entity, world = checked("entity", ENTITY, sound), self.pipeline.settle()
            source = self.pipeline.sync.sound_of(world, entity)
            found = source or self.pipeline.director.sound_of(world, entity)
            error = None if source else self.pipeline.director.error_of(entity)
            if found and (found.active or not error):
                return explain(self.engine, found)
            return explain_absence(entity, error)

    def console(self, line: str) -> str:
        """The reply to a line typed at the game's console. `audio_help` lists the commands."""
        return Console(self).run(line)

    def wait_until_ready(self) -> None:
        """Wait until the clips named so far are loaded, and the device is taking sound or has failed.

        No game needs this, as ticks go on meanwhile. Behind a loading screen, it lets a level's sounds start together.
        """
        engine = self.engine
        with engine.lock:
            if engine.sounds.closed or engine.sounds.in_tick:
                return
            self.pipeline.load_named_clips()
        engine.output.wait_until_ready()

    def close(self) -> None:
        """Stop all sound and let go of the device. Every call stays safe afterwards. Exiting does this too."""
        engine, sounds = self.engine, self.engine.sounds
        with engine.lock:
            if sounds.closed:
                return
            for run in list(sounds.runs.values()):
                sounds.stop_run(run, EndReason.STOPPED, 0.0)
            engine.pool.prepare(everything=False)
            sounds.publish()
            sounds.closed = True
            if self._housekeeper:
                self._housekeeper.stop()
                atexit.unregister(self.close)
            engine.output.close()
            engine.clips.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tick(self, dt: float | None) -> None:
        if housekeeper := self._housekeeper:
            now = time.perf_counter()
            dt, housekeeper.last_tick = now - housekeeper.last_tick, now
        elif type(dt) is not float or not 0 <= dt <= 1:
            dt = _RENDER_TICK if dt is None else checked("an offline step, in seconds,", Number(0, 1), dt)
        self.pipeline.tick(dt)

    def _runs(self, bus: str | None, loops_only: bool) -> list[Instance]:
        family, runs = None if bus is None else self.mixer.tree.family(bus), self.engine.sounds.runs.values()
        return [r for r in runs if (family is None or r.sound.bus in family) and (r.sound.loop or not loops_only)]

    def _handles(self, bus: str | None, loops_only: bool) -> list[Sound]:
        with self.engine.lock:
            return [run.sound for run in self._runs(bus, loops_only) if run.sound.run is run]

    def _group(self, bus: str | None, loops_only: bool, fade_out: float | None) -> list[Sound]:
        """A sound that restarted may still be fading from before. No handle reaches that, so it stops here."""
        with self.engine.lock:
            self.pipeline.settle()
            for run in self._runs(bus, loops_only):
                if run.sound.run is not run and fade_out is not None:
                    self.engine.sounds.stop_run(run, EndReason.STOPPED, fade_out)
            return self._handles(bus, loops_only)

    def _follow(self, sound: Sound, entity: int, at: VectorLike | None) -> None:
        if at is not None:
            raise AudioValueError("give a sound `at` or `follow`, not both; `offset` sets it apart from its entity")
        record = record_of(checked("follow", ENTITY, entity))
        anchor = None if record is None else self.engine.poses.anchor_in(record)
        if record is None or anchor is None:
            problem = "doesn't exist" if record is None else "has no position"
            raise AudioValueError(f"entity {entity} can't be followed: it {problem}")
        sound.anchor, sound.world = anchor, self.engine.current_world()
        sound.world.followers[sound] = entity, record
