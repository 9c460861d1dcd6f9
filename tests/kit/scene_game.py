"""A small game that uses every feature, and plays on the same way from any tick."""

import math
import sys
from dataclasses import dataclass, field

import esper
import numpy as np
from pyglm import glm

import audio_ecs as a
from audio_ecs import AudioSource, Recipe, Transform


@dataclass
class Orbit:
    radius: float
    speed: float
    angle: float = 0.0
    centre: glm.vec3 = field(default_factory=glm.vec3)


def new_game(rate=48_000, **options):
    audio = a.AudioSystem(a.OfflineOutput(rate), **options)
    a.register_component(Orbit, audio)
    return audio


def build(audio, tails=False):
    for name, hz in (("low", 110), ("mid", 330), ("high", 990)):
        audio.clips.synthesize(name, Recipe("sine", frequency_hz=hz, duration=0.9))
    audio.clips.synthesize("wind", Recipe("noise", frequency_hz=900, seed=3))
    audio.max_voices, audio.settings.air_absorption = 9, True
    audio.space.loop_max_distance = 60
    mixer = audio.mixer
    mixer.bus("master").volume = 0.3
    mixer.add_bus("weapons", "sfx", volume=0.8, effects=[a.Compressor(threshold_db=-30, release=0.4)])
    mixer.bus("music").ducking = a.Ducking("voice", attack=0.3)
    mixer.bus("ambient").effects = [a.LowPass(5000), a.Equalizer([a.Band(2000, 4)]), a.Distortion(drive_db=3)]
    mixer.snapshots["dim"] = a.Snapshot(
        {"ambient": a.BusSnapshot(volume=0.4, effects=[a.LowPass(900), a.Equalizer([a.Band(2000, -4)])])}
    )
    audio.cues.add("shot", a.Cue(["gunshot", "reload", "pickup"], pitch=(0.8, 1.2), volume=(0.5, 1), cooldown=0.2))
    audio.cues.add("far", a.Cue(["beep"], switches={"x": ["mid"]}, travel_time=True, max_instances=2))
    audio.cues.add("hum", a.Cue(["low", "mid"], order="sequence", defaults={"loop": True, "bus": "ambient"}))
    audio.music.add("calm", a.Track("low", stems=[a.Stem("mid", 0, 1)], bpm=200, tempo_changes=[(0.3, 100)]))
    audio.music.add("riff", a.Track("high", volume=0.3, loop_start=0.1, loop_end=0.5, next="calm"))
    audio.music.add("radio", a.Playlist(["riff", "mid", "low"], mode="shuffle", crossfade=0.2))
    audio.music.add("score", a.Score({"exploration": "calm", "combat": a.MusicLevel("radio", sync="beat")}))

    esper.create_entity(Transform(), a.AudioListener(), Orbit(1, 1), a.Footsteps(), a.SceneTag("ears"))
    esper.create_entity(a.MusicState("score", crossfade=0.8, intensity=0.2), a.SceneTag("music"))
    for index in range(6):
        source = AudioSource("wind", loop=True, random_start=True, pitch=0.7 + index / 9, bus="ambient", fade_in=2)
        esper.create_entity(Transform(), source, Orbit(3 + 5 * index, 2 - index / 2, index))
    esper.create_entity(Transform((0.1, 0, -900)), AudioSource("hum"), a.SceneTag("distant"))
    esper.create_entity(Transform((2, 0, 0)), AudioSource("hum", cone_inner=90, cone_outer=200, offset=(0, 0, 1)))
    esper.create_entity(Transform((-2, 0, 0)), AudioSource(["mid", "high"], delay=1.3, on_finish="delete_entity"))
    esper.create_entity(Transform((0, 0, 2)), AudioSource("high", loop=True, fade_out=1), a.SceneTag("alarm"))
    esper.create_entity(Transform((0, 0, -5)), a.AudioOccluder((6, 3, 0.5), transmission=0.3))
    if tails:
        esper.create_entity(Transform(), a.ReverbZone("cave", inner_radius=4, outer_radius=9, decay_time=1))
        mixer.bus("voice").effects = [a.Delay(), a.Chorus(), a.HighPass(), a.BandPass(), a.Limiter(), a.Reverb()]


def named(name, component):
    (entity,) = (entity for entity, tag in esper.get_component(a.SceneTag) if tag.name == name)
    return esper.component_for_entity(entity, component) if component else entity


def act(audio, tick):
    if tick % 9 == 0:
        audio.play("shot", bus="weapons")
    if tick % 25 == 0:
        audio.play("far", at=(0, 40, 0), min_distance=20, switch="x" if tick % 50 else None)
    match tick:
        case 10:
            audio.play("mid", follow=named("ears", None), offset=(1, 0, 0), loop=True).fade_to(0.1, 2)
        case 20:
            audio.mixer.restore_snapshot("dim", 1.5)
            audio.play("high", bus="voice", start_at=audio.time + 0.4)
        case 30:
            named("alarm", AudioSource).paused = True
            named("music", a.MusicState).intensity = 0.9
        case 45:
            named("music", a.MusicState).level = "combat"
            audio.music.stinger("pickup", "bar")
        case 70:
            named("alarm", AudioSource).paused = False
        case 80:
            named("alarm", AudioSource).playing = False
        case 125:
            named("distant", Transform).position.z = -3


def play(audio, first_tick, last_tick, dt=1 / 60, before_tick=None):
    for tick in range(first_tick, last_tick):
        for _, (transform, orbit) in esper.get_components(Transform, Orbit):
            orbit.angle += orbit.speed * dt
            transform.position = orbit.centre + orbit.radius * glm.vec3(math.cos(orbit.angle), 0, math.sin(orbit.angle))
        act(audio, tick)
        audio.update(dt)
        if before_tick:
            before_tick(tick + 1)
    return audio.output.take()


if __name__ == "__main__":
    scene, first, last, out = sys.argv[1:]
    with new_game() as resumed:
        a.load_scene(scene, resumed)
        np.save(out, play(resumed, int(first), int(last)))
