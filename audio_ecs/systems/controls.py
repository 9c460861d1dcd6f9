"""All that a game can ask of an `AudioSystem`, apart from making, ticking and closing it."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

from audio_ecs.assets.library import ClipLibrary
from audio_ecs.components.base import checked, finite_position
from audio_ecs.components.kinds import ENTITY, SECONDS, Maybe, Part, PathOrName, VectorLike
from audio_ecs.components.settings import VOICE_LIMIT, Settings
from audio_ecs.components.source import AudioSource, SourceFields
from audio_ecs.components.spaces import Space
from audio_ecs.errors import AudioValueError
from audio_ecs.mixer.buses.mixer import Mixer
from audio_ecs.output.base import Output
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.inspection.explanation import Explanation, explain, explain_absence
from audio_ecs.systems.inspection.stats import Stats, collect_stats
from audio_ecs.systems.music.controls import Music
from audio_ecs.systems.sounds.batch import Batch, batched
from audio_ecs.systems.sounds.sound import EndReason, Sound
from audio_ecs.systems.stages.pipeline import Pipeline
from audio_ecs.systems.world.listeners import Camera


class Controls:
    engine: Engine
    pipeline: Pipeline
    batch: Batch
    music: Music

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
        with self.engine.lock:
            return collect_stats(self.engine, self.pipeline.seconds_by_processor())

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
            self.pipeline.settings_sync.publish()

    @property
    def space(self) -> Space:
        """What coordinates mean. Its fields are live, such as `view` when the window is resized."""
        return self.engine.poses.space

    @space.setter
    def space(self, space: Space) -> None:
        with self.engine.lock:
            self.pipeline.settings_sync.use_space(checked("space", Part(Space), space))

    @property
    def listener(self) -> Camera | None:
        """Gives the pose of a listener that is no entity."""
        return self.engine.listeners.camera

    @listener.setter
    def listener(self, camera: Camera | None) -> None:
        if camera is not None and not callable(camera):
            raise AudioValueError(f"listener must be a function that gives a position or a Transform (got {camera!r})")
        self.engine.listeners.camera = camera

    def play(
        self,
        clip: PathOrName | Sequence[PathOrName],
        *,
        at: VectorLike | None = None,
        follow: int | None = None,
        **fields: Unpack[SourceFields],
    ) -> Sound:
        """Play a sound that needs no entity, with any fields of `AudioSource`. A clip that isn't loaded loads now.

        It is unpositioned and starts at once, unless it is `at` a position or has an entity to `follow`; then it
        starts with the next tick. A one-shot outlives the entity it follows, and a loop stops with it.
        """
        given: Any = fields
        given["clip"], position = clip, None
        if follow is not None:
            if at is not None:
                raise AudioValueError("give a sound `at` or `follow`, not both; `offset` sets it apart from its entity")
            follow = checked("follow", ENTITY, follow)
        elif at is not None:
            position = finite_position("at", at)
        return self.engine.sounds.play(AudioSource.from_fields(given), position, follow)

    def sound(self, entity: int) -> Sound:
        """The handle on an entity's source or music."""
        sound = self._sound_of(checked("entity", ENTITY, entity))
        if sound is None:
            raise AudioValueError(f"entity {entity!r} has no AudioSource, and no MusicState that is playing")
        return sound

    def sounds(self, bus: str | None = None, *, loops_only: bool = False) -> list[Sound]:
        """The sounds that have yet to end: all, or those on a bus and its descendants, or the loops alone."""
        return [sound for sound in self._handles(bus, loops_only) if not (sound.is_music and sound._lined_up)]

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
        self.pipeline.settings_sync.callbacks.append(callback)

    def reset_settings(self) -> None:
        """Restore the default settings, and every bus's `user_volume`."""
        defaults = {name: getattr(Settings, name) for name in Settings.kinds}
        defaults["doppler_scale"] = self.space.doppler_scale
        self.settings = Settings(**defaults)
        for bus in self.mixer.buses:
            bus.user_volume = 1.0

    def explain(self, sound: int | Sound) -> Explanation:
        """Why an entity's sound, or a `Sound`, is heard as it is or not at all. It prints well."""
        return self._explain(sound if isinstance(sound, Sound) else checked("entity", ENTITY, sound))

    @batched
    def _sound_of(self, entity: int) -> Sound | None:
        world = self.engine.worlds.current()
        return self.engine.sound_of(world, entity) or self.pipeline.director.sound_of(world, entity)

    @batched
    def _explain(self, sound: int | Sound) -> Explanation:
        if isinstance(sound, Sound):
            return explain(self.engine, sound)
        self.engine.sync(self.engine.worlds.current())
        found = self._sound_of(sound)
        error = None if found and found.is_component else self.pipeline.director.error_of(sound)
        return explain(self.engine, found) if found and (found.active or not error) else explain_absence(sound, error)

    @batched
    def _handles(self, bus: str | None, loops_only: bool) -> list[Sound]:
        return [one.sound for one in self.engine.sounds.on_bus(bus, loops_only) if one.sound.instance is one]

    @batched
    def _group(self, bus: str | None, loops_only: bool, fade_out: float | None) -> list[Sound]:
        """A sound that restarted may still be fading from before. No handle reaches that, so it stops here."""
        self.engine.settle()
        for instance in self.engine.sounds.on_bus(bus, loops_only):
            if instance.sound.instance is not instance and fade_out is not None:
                self.engine.sounds.stop_instance(instance, EndReason.STOPPED, fade_out)
        return self._handles(bus, loops_only)
