"""Games that write to every sound in every frame, or keep positions in a component of their own."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import esper
from harness import alternate, report_faster, report_within, timed
from pyglm import glm
from worlds import Emitter, Ours, Peer, Scene

from audio_ecs import AudioListener, AudioSource, PositionFrom, TopDown, Transform


class Writing:
    """Each tick gives every emitter a new volume and pitch. On both sides, the writes are timed with the tick."""

    frame = 0

    def step(self) -> float:
        self.frame += 1
        volume, bend = 0.8 + 0.2 * math.sin(self.frame / 9), 1 + 0.03 * math.sin(self.frame / 13)
        values = [(emitter, volume, pitch * bend) for emitter, pitch in self.steered]

        def write() -> None:
            for emitter, volume, pitch in values:
                emitter.volume = volume
                emitter.pitch = pitch

        return timed(write) + super().step()

    def steer(self, emitters: list[Any]) -> None:
        self.steered = [(emitter, emitter.pitch) for emitter in emitters]


class OursWriting(Writing, Ours):
    def __init__(self, scene: Scene, by_handle: bool) -> None:
        super().__init__(scene)
        self.steer([self.audio.sound(e) if by_handle else source for e, source in esper.get_component(AudioSource)])


class PeerWriting(Writing, Peer):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.steer([emitter for _, emitter in esper.get_component(Emitter)])


@dataclass
class Body:
    x: float
    y: float


class WithBodies:
    """Puts a `Body` in place of each `Transform`. A tenth of them move, which is the game's work and is not timed."""

    def swap_in_bodies(self) -> None:
        for entity, transform in list(esper.get_component(Transform)):
            esper.remove_component(entity, Transform)
            esper.add_component(entity, Body(transform.position.x, transform.position.z))
        self.bodies = [body for _, body in esper.get_component(Body)][: len(self.positions)]

    def step(self) -> float:
        for body, step in zip(self.bodies, self.steps, strict=True):
            body.x, body.y = body.x + step.x, body.y + step.z
        return super().step()


class OursWithBodies(WithBodies, Ours):
    def __init__(self, scene: Scene, position: Any) -> None:
        super().__init__(scene, space=TopDown((800, 600)), position=PositionFrom(Body, position))
        self.swap_in_bodies()
        assert esper.get_components(Body, AudioListener)


class PeerWithBodies(WithBodies, Peer):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.swap_in_bodies()

    def tick(self) -> None:
        with self.openal.context.batch():
            for _, (body, emitter) in esper.get_components(Body, Emitter):
                source = emitter.source
                source.position = body.x, body.y, 0.0
                source.gain = emitter.volume
                source.pitch = emitter.pitch


@dataclass
class PlainTransform:
    position: glm.vec3


def moving(cls: type) -> Any:
    transforms, step = [cls(glm.vec3()) for _ in range(1000)], glm.vec3(0.01)

    def move() -> None:
        for transform in transforms:
            transform.position += step

    return lambda: timed(move) / len(transforms)


def main(only: str = "") -> None:
    voices, crowd = Scene(256), Scene(10_000, voices=64, moving=0.1, radius=8000, pitched=False)
    by_function = lambda body: (body.x, body.y)  # noqa: E731
    for name, make_ours, make_peer, scene, how, target in (
        ("256 voices, volume and pitch written in every tick", OursWriting, PeerWriting, voices, False, 2),
        ("The same, through `Sound` handles", OursWriting, PeerWriting, voices, True, 1.5),
        ("10,000 2D emitters, placed by attribute names", OursWithBodies, PeerWithBodies, crowd, ("x", "y"), 2),
        ("The same, placed by a function", OursWithBodies, PeerWithBodies, crowd, by_function, 1),
    ):
        if only in name:
            ours, peer = make_ours(scene, how), make_peer(scene)
            report_faster(name, *alternate(ours.step, peer.step, steps_a_round=60), target)
            ours.close()
            peer.close()
    name = "`transform.position += step`, against a plain dataclass"
    report_within(name, *alternate(moving(Transform), moving(PlainTransform)), 3.5)


if __name__ == "__main__":
    main(*sys.argv[1:])
