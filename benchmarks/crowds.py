"""A level's wall tiles, a crowd of walkers, and the calls that a game makes now and then."""

import itertools
from dataclasses import dataclass
from typing import Any

import esper
import numpy as np
from harness import alternate, report_value, report_within, timed
from pyglm import glm
from worlds import Ours, Scene

import audio_ecs as a

_worlds = (f"crowd {number}" for number in itertools.count())


@dataclass
class Body:
    x: float
    y: float


class Game:
    def __init__(self, **options: Any) -> None:
        self.world = next(_worlds)
        esper.switch_world(self.world)
        self.audio = a.AudioSystem(a.OfflineOutput(), **options)

    def step(self) -> float:
        esper.switch_world(self.world)
        seconds = timed(self.audio.update)
        assert self.audio.output.take().size
        return seconds


def tiled_level(own: bool, static: tuple[type, ...] = ()) -> Game:
    """16 sounds among 3,400 tiles. The listener and the sounds have a `Transform`, so only the tiles differ."""
    adapter = {"position": a.PositionFrom(Body, ("x", "y"), **({"static": static} if static else {}))} if own else {}
    game, random = Game(space=a.TopDown((800, 600)), **adapter), np.random.default_rng(0)
    place = Body if own else lambda x, y: a.Transform((x, y))
    esper.create_entity(a.Transform(), a.AudioListener())
    for x, y in random.uniform(-300, 300, (16, 2)).tolist():
        esper.create_entity(a.Transform((x, y)), a.AudioSource("sine", loop=True, volume=0.05))
    for x, y in random.uniform(-4000, 4000, (3400, 2)).tolist():
        esper.create_entity(place(x, y), a.AudioOccluder((16, 16, 1), transmission=0.5))
    return game


class Walkers(Game):
    """They walk and run at many speeds, within 100 m of the listener. Moving them is not timed."""

    def __init__(self, count: int) -> None:
        super().__init__()
        random, self.frame = np.random.default_rng(0), 0
        esper.create_entity(a.Transform(), a.AudioListener())
        self.positions = [glm.vec3(x, 0, z) for x, z in random.uniform(-100, 100, (count, 2))]
        self.steps = [glm.vec3(speed / 60, 0, 0) for speed in random.uniform(0.8, 3, count)]
        for position in self.positions:
            esper.create_entity(a.Transform(position), a.Footsteps())

    def step(self) -> float:
        for position, step in zip(self.positions, self.steps, strict=True):
            position += step
        return super().step()


def report_calls() -> None:
    side = Ours(Scene(1000, voices=64, radius=50))
    audio, volumes = side.audio, itertools.cycle([0.4, 0.6])
    sfx = audio.mixer.bus("sfx")
    sfx.effects = [a.LowPass(8000)]
    audio.mixer.take_snapshot("clear")
    sfx.effects[0].cutoff_hz = 500
    audio.mixer.take_snapshot("muffled")
    snapshots, sound = itertools.cycle(["clear", "muffled"]), audio.sound(side.entities[0])
    for name, call in {
        "Write a bus's volume": lambda: setattr(sfx, "volume", next(volumes)),
        "Write a setting": lambda: setattr(audio.settings, "doppler_scale", next(volumes)),
        "Restore a snapshot": lambda: audio.mixer.restore_snapshot(next(snapshots), 0.5),
        "`audio.explain`": lambda: audio.explain(side.entities[0]),
        "`audio.stats`": lambda: audio.stats,
        "`audio.count`": audio.count,
        "`sound.playhead`": lambda: sound.playhead,
    }.items():
        (timing,) = alternate(lambda call=call: (side.step(), timed(call))[1], rounds=3)
        report_value(f"{name}, among 1,000 sounds", timing, timing.median < 2e-4, "under 0.2 ms")

    def with_raycast(raycast: Any) -> float:
        audio.acoustics.raycast = raycast
        return side.step()

    timings = alternate(lambda: with_raycast(lambda start, end: 0.5), lambda: with_raycast(None))
    report_within("A tick with 32 calls to the game's raycast, against none", *timings, 3)
    side.close()


def main() -> None:
    levels = tiled_level(True, (a.AudioOccluder,)), tiled_level(True), tiled_level(False)
    static, moving, transforms = alternate(*(level.step for level in levels))
    report_within("3,400 wall tiles by `PositionFrom` with `static`, against `Transform`", static, transforms, 1.1)
    report_value("The same without `static`", moving, moving.median < 0.9e-3, "under 0.9 ms")
    (walking,) = alternate(Walkers(500).step, steps_a_round=100)
    met = walking.median < 0.7e-3 and walking.p99 <= 2 * walking.median
    report_value("A tick with 500 walkers and their steps", walking, met, "under 0.7 ms; p99 within 2x")
    report_calls()


if __name__ == "__main__":
    main()
