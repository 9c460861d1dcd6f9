"""How do sounds follow my 2D game's own position component? A car crosses the screen from left to right."""

import time
from dataclasses import dataclass

import esper

from audio_ecs import AudioListener, AudioSource, AudioSystem, PositionFrom, Recipe, TopDown


@dataclass
class Position:
    x: float
    y: float


# The view's size sets how far sounds carry, and how far to the side they are in one ear alone.
with AudioSystem(space=TopDown((800, 600)), position=PositionFrom(Position, ("x", "y"))) as audio:
    esper.add_processor(audio, priority=-100)  # last, so that it hears this frame's movement
    audio.clips.synthesize("engine", Recipe("noise", frequency_hz=500))
    audio.wait_until_ready()  # wireless headphones take a moment to wake

    car = Position(0, 250)
    esper.create_entity(Position(400, 300), AudioListener())
    esper.create_entity(car, AudioSource("engine", loop=True))

    while car.x < 800:
        car.x += 5
        esper.process()
        time.sleep(1 / 60)
