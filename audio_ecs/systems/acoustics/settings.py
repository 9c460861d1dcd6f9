"""Keep the kernels' view of the space and the settings up to date."""

import math
from collections.abc import Callable
from pathlib import Path

from pyglm import glm

from audio_ecs.components.base import Callback, observe, stop_observing
from audio_ecs.components.spaces import Space, Space2D, TopDown
from audio_ecs.dsp.geometry import Xyz
from audio_ecs.errors import AudioValueError
from audio_ecs.output.device import DeviceOutput
from audio_ecs.spatial.rows import Range
from audio_ecs.systems.acoustics.hrtf import HrtfSwitch
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.sounds.batch import batched


class SettingsSync:
    def __init__(self, engine: Engine) -> None:
        self._engine, self.batch = engine, engine.batch
        engine.batch.repairs.append(self.publish)
        self.hrtf = HrtfSwitch(engine.pool, lambda file: Path(engine.clips.path_of(file)))
        self.callbacks: list[Callable[[str], object]] = []
        self._space_observer = Callback(self._on_space)
        observe(engine.settings, Callback(self._on_setting))
        engine.mixer.tree.on_user_volume = lambda bus: self._tell(f"{bus}.user_volume")
        self.use_space(engine.poses.space)

    def use_space(self, space: Space) -> None:
        space.check_together()
        stop_observing(self._engine.poses.space, self._space_observer)
        self._engine.poses.space = space
        observe(space, self._space_observer)
        self.publish()

    def close(self) -> None:
        """A game may keep its space as a constant, which mustn't keep this system alive."""
        stop_observing(self._engine.poses.space, self._space_observer)

    def poll(self) -> None:
        """Notice edits in place to the space's vectors."""
        if self._vectors != self._vectors_seen:
            try:
                self.use_space(self._engine.poses.space)
            except AudioValueError as error:
                self._engine.warnings.once(f"the space stays as it was: {error}")

    @batched
    def publish(self) -> None:
        engine = self._engine
        space, settings, native = engine.poses.space, engine.settings, engine.pool.state.settings
        self._vectors = [value for name in space.kinds if isinstance(value := getattr(space, name), glm.vec3)]
        self._vectors_seen = [glm.vec3(vector) for vector in self._vectors]
        native.flat, native.top_down = isinstance(space, Space2D), isinstance(space, TopDown)
        native.listener_turns = space.listener_turns if isinstance(space, TopDown) else not native.flat
        native.right, native.up, native.forward = (Xyz(*axis) for axis in space.axes())
        native.units_per_metre = space.units_per_metre
        if isinstance(space, Space2D):
            native.pan_width = space.pan_width or space.view.x / 2
        native.one_shot_range, native.loop_range = Range(*space.distances(False)), Range(*space.distances(True))
        for name in ("spatial", "air_absorption", "occlusion", "doppler_scale", "distance_scale"):
            setattr(native, name, getattr(settings, name))
        native.binaural_distance = math.inf if settings.hrtf_distance is None else settings.hrtf_distance
        self.hrtf.use(settings.hrtf)
        engine.renderer.routing.mono = settings.mono
        engine.renderer.publish_routing()
        if isinstance(engine.output, DeviceOutput) and engine.output.device != settings.device:
            engine.output.device = settings.device
            engine.output.reopen()
        engine.sounds.request_flush(True)

    def _on_space(self, _: str) -> None:
        if isinstance(space := self._engine.poses.space, Space2D):
            Space2D(space.view)  # checks the view alone; axes and distances are set one at a time
        self.publish()

    def _on_setting(self, name: str) -> None:
        self.publish()
        self._tell(name)

    def _tell(self, name: str) -> None:
        for callback in list(self.callbacks):
            callback(name)
