"""Give the mixer each tick's listeners."""

import struct
from collections.abc import Callable
from typing import Any, TypeAlias

from pyglm import glm

from audio_ecs.components.kinds import VectorLike, is_finite
from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.logs import Warnings
from audio_ecs.native.structs import Table
from audio_ecs.spatial.motion import Motion
from audio_ecs.spatial.placing import place_listeners
from audio_ecs.spatial.pool import SoundPool
from audio_ecs.spatial.rows import Listener, Pose
from audio_ecs.systems.world.membership import Member, Membership
from audio_ecs.systems.world.positions import NOWHERE, Poses

Camera: TypeAlias = Callable[[], Transform | VectorLike]
"""Gives a listener's pose, or just its position."""

_AT_ORIGIN = Transform()
_write_pose = struct.Struct("12s16s12s?").pack_into  # the fields of `Pose`, from glm's own bytes


class Listeners:
    def __init__(self, pool: SoundPool, poses: Poses, warnings: Warnings) -> None:
        self._pool, self._poses, self._warnings = pool, poses, warnings
        self.camera: Camera | None = None
        self.poses: list[tuple[glm.vec3, glm.quat]] = []
        self._keys: list[object] = []
        self._pose_fields: list[Pose] = []
        self._restored: dict[object, Motion] = {}

    def gather(self, members: Membership[AudioListener], seconds: float) -> None:
        keys: list[Any] = [member for member in members.members.values() if member.component.active]
        if self.camera is not None:
            keys.append(self.camera)
        if keys != self._keys or self._restored:
            self._reseat(keys)
        read, self.poses = self._poses, []
        for key, pose in zip(keys, self._pose_fields):  # noqa: B905
            anchor, velocity = (key.anchor, key.component.velocity) if type(key) is Member else (self._ask(key), None)
            anchor = _AT_ORIGIN if anchor is None else anchor
            position, rotation = read.position(anchor), read.rotation(anchor)
            if not is_finite(position):
                self._warnings.once("a listener's position is not finite, so it stays where it was")
                position = glm.vec3(pose.position.x, pose.position.y, pose.position.z)
            given = b"" if velocity is None else velocity.to_bytes()
            _write_pose(pose, 0, position.to_bytes(), rotation.to_bytes(), given, velocity is not None)
            self.poses.append((position, rotation))
        place_listeners.run(self._pool.state, seconds)

    def repair(self) -> None:
        self._keys, self._pose_fields, self._pool.state.listener_count = [], [], 0

    def motions(self) -> dict[object, Motion]:
        """By member, or by camera."""
        seated = {key: self._pool.state.listeners[index].motion for index, key in enumerate(self._keys)}
        return seated | self._restored

    def restore(self, key: object, motion: Motion) -> None:
        self._restored[key] = motion

    def _ask(self, camera: Camera) -> Transform:
        try:
            pose = camera()
            return pose if isinstance(pose, Transform) else Transform(pose)
        except Exception as error:
            self._warnings.once(f"the listener's pose can't be read: {error!r}")
            return Transform(NOWHERE)

    def _reseat(self, keys: list[object]) -> None:
        """Those that stay keep their history of motion."""
        old, table = self._pool.state.listeners, Table(Listener, len(keys))
        for index, key in enumerate(keys):
            if key in self._keys:
                table[index] = old[self._keys.index(key)]
            if key in self._restored:
                table[index].motion = self._restored[key]
        self._restored = {}
        self._pool.state.listener_count = 0
        self._pool.state.listeners, self._pool.state.listener_count, self._keys = table, len(keys), keys
        self._pose_fields = [listener.pose for listener in table]
