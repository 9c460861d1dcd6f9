"""How do my physics engine's walls muffle sound? A radio slides behind a pymunk wall and out again."""

import time

import esper
import pymunk
from pyglm import glm

from audio_ecs import AudioListener, AudioSource, AudioSystem, PositionFrom, TopDown

physics = pymunk.Space()
wall = pymunk.Segment(physics.static_body, (360, 300), (440, 300), radius=4)
physics.add(wall)
transmissions: dict[pymunk.Shape, float] = {wall: 0.3}


def walls_between(listener: glm.vec3, sound: glm.vec3) -> list[float]:
    hits = physics.segment_query((listener.x, listener.y), (sound.x, sound.y), 0, pymunk.ShapeFilter())
    return [transmissions[hit.shape] for hit in hits if hit.shape in transmissions]


def add_body(x: float, y: float) -> pymunk.Body:
    body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    body.position = x, y
    physics.add(body)
    return body


# The bodies themselves are the position components.
with AudioSystem(space=TopDown((800, 600)), position=PositionFrom(pymunk.Body, "position")) as audio:
    esper.add_processor(audio, priority=-100)
    audio.acoustics.raycast = walls_between
    audio.wait_until_ready()

    radio = add_body(160, 200)
    radio.velocity = 160, 0
    esper.create_entity(add_body(400, 400), AudioListener())
    esper.create_entity(radio, AudioSource("noise", loop=True, volume=0.5))

    while radio.position.x < 640:
        physics.step(1 / 60)
        esper.process()
        time.sleep(1 / 60)
