"""How do sounds survive a saved game? A rising tone is saved, cut off, and goes on from where it was."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import esper
import numpy as np

from audio_ecs import AudioSource, AudioSystem, SceneTag, load_scene, register_component, save_scene

RATE = 48_000


@dataclass
class Kettle:
    litres: float


def run(seconds: float) -> None:
    for _ in range(round(seconds * 60)):
        esper.process()
        time.sleep(1 / 60)


with AudioSystem() as audio, tempfile.TemporaryDirectory() as folder:
    esper.add_processor(audio, priority=-100)
    register_component(Kettle, audio)  # the game's own dataclasses can go in the same file
    times = np.arange(4 * RATE) / RATE
    audio.clips.add("whistle", 0.2 * np.sin(2 * np.pi * (400 * times + 100 * times**2)), RATE)
    audio.wait_until_ready()
    save = Path(folder, "save.json")

    kettle = esper.create_entity(SceneTag("kettle"), Kettle(1.5), AudioSource("whistle", spatial=False))
    run(1)
    save_scene(save, audio)
    print(f"saved at {audio.sound(kettle).playhead:.2f} s")

    run(0.5)
    esper.delete_entity(kettle)
    run(0.5)

    kettle = load_scene(save, audio)["kettle"]  # a new entity, so it is found by its tag
    print(f"resumed at {audio.sound(kettle).playhead:.2f} s, with {esper.component_for_entity(kettle, Kettle)}")
    run(1)
