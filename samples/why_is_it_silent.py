"""Why can't I hear it? `audio.explain` names the reason. Here three are put right, one after another."""

import time

import esper

from audio_ecs import AudioListener, AudioSource, AudioSystem, Transform


def run(seconds: float) -> None:
    for _ in range(round(seconds * 60)):
        esper.process()
        time.sleep(1 / 60)


with AudioSystem() as audio:
    esper.add_processor(audio, priority=-100)
    audio.wait_until_ready()
    audio.mixer.bus("sfx").muted = True
    place = Transform((400, 0, 0))
    alarm = esper.create_entity(place, AudioSource("sine", loop=True))
    run(0.3)
    print(audio.explain(alarm).reason)

    audio.mixer.bus("sfx").muted = False
    run(0.3)
    print(audio.explain(alarm).reason)

    esper.create_entity(Transform(), AudioListener())
    run(0.3)
    print(audio.explain(alarm).reason)

    place.position.x = 4
    run(1)
    print(audio.explain(alarm))
    print(audio.console("audio_info"))  # the same answers suit an in-game console
