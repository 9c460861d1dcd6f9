"""A short moving scene that needs no files."""

import math
from collections.abc import Callable

import esper

from audio_ecs.components.cue import Cue
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.music import MusicState
from audio_ecs.components.recipe import Recipe
from audio_ecs.components.reverb import ReverbZone
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.tools.demo.score import add_score

SECONDS = 16.0
_WALK = 1.5  # metres a second


class Demo:
    """A walk past a stream and across a road, into a cave and a fight."""

    def __init__(self, audio: AudioSystem, say: Callable[[str], object]) -> None:
        self._audio, self._say, self.time = audio, say, 0.0
        add_score(audio, "score")
        audio.clips.synthesize("stream", Recipe("noise", frequency_hz=2500))
        audio.clips.synthesize("horn", Recipe("beep", frequency_hz=330, duration=3))
        audio.cues.add("shot", Cue(["gunshot"], pitch=(0.9, 1.1), defaults={"min_distance": 3}))
        self._ears, self._car, self._music = Transform(), Transform(), MusicState("score", volume=0.5, intensity=0)
        esper.create_entity(self._ears, AudioListener(), Footsteps(volume=0.6))
        esper.create_entity(self._music)
        esper.create_entity(Transform((-2, 0, -3)), AudioSource("stream", loop=True, volume=0.3, max_distance=6))
        esper.create_entity(Transform((0, 0, -21)), ReverbZone("cave", inner_radius=7, outer_radius=9))
        self._script: list[tuple[float, str, Callable[[], object]]] = [
            (0, "a stream passes on your left", lambda: None),
            (4, "a car crosses ahead, from left to right", self._send_car),
            (8, "you enter a cave, and the music builds", lambda: audio.music.stinger("pickup", volume=0.4)),
            (10, "shots to the right", lambda: self._shoot(5)),
            (11.5, "and to the left", lambda: self._shoot(-5)),
            (13, "a blast, deep in the cave", lambda: audio.play("explosion", at=(1, 0, -28), min_distance=5)),
            (14, "the music fades", lambda: setattr(self._music, "track", None)),
        ]

    def tick(self, seconds: float) -> None:
        self.time += seconds
        self._ears.position.z = -_WALK * min(self.time, 13)
        self._car.position = (25 * (self.time - 5.5), 0, -13)
        self._music.intensity = min(self.time / 11, 1)
        while self._script and self._script[0][0] <= self.time:
            moment, words, action = self._script.pop(0)
            self._say(f"{math.floor(moment):3} s  {words}")
            action()
        self._audio.update(seconds)

    def _send_car(self) -> None:
        esper.create_entity(self._car, AudioSource("horn", volume=0.5, min_distance=6, on_finish="delete_entity"))

    def _shoot(self, x: float) -> None:
        for shot in range(3):
            self._audio.play("shot", at=(x, 0, -21), delay=0.22 * shot, volume=0.7)
