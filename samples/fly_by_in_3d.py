"""How do I place a sound in 3D? A drone passes on the right, from ahead to behind. Wear headphones."""

import time

import esper

from audio_ecs import AudioListener, AudioSource, AudioSystem, Transform

SPEED = 20  # metres a second

with AudioSystem(hrtf=True) as audio:
    esper.add_processor(audio, priority=-100)
    audio.wait_until_ready()

    # -Z is forward, +X right and +Y up. Doppler follows from the movement, with no velocity to set.
    drone = Transform((3, 1, -30))
    esper.create_entity(Transform(), AudioListener())
    esper.create_entity(drone, AudioSource("sine", loop=True, min_distance=3))

    start = time.perf_counter()
    while drone.position.z < 30:
        drone.position.z = -30 + SPEED * (time.perf_counter() - start)
        esper.process()
        time.sleep(1 / 60)
