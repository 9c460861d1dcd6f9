"""Ctrl-C between any two lines of the library leaves a system that can tick, save and close."""

import gc
import logging
import random
import sys
from contextlib import suppress

import esper
import numpy as np
import pytest
from kit import scene_game

import audio_ecs as a


def run_until_line(count, action):
    """Interrupt it before that many lines of the library have run. Returns how many did."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        # The batch's own few lines use only stores, between which Python never delivers a signal.
        if not frame.f_globals["__name__"].startswith("audio_ecs") or frame.f_code.co_name == "within_batch":
            return None
        lines += event == "line"
        if lines == count:
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(KeyboardInterrupt):
            action()
    finally:
        sys.settrace(earlier)
    return lines


def busy_tick(audio):
    for entity, _ in esper.get_component(a.AudioOccluder) + esper.get_component(a.AudioSource)[:2]:
        esper.delete_entity(entity)
    esper.create_entity(a.Transform((1, 0, 0)), a.AudioSource("hum", offset=(0, 1, 0)), a.Footsteps())
    esper.create_entity(a.Transform((0, 0, -1)), a.AudioOccluder((1, 1, 1), transmission=0.5), a.AudioListener())
    scene_game.named("music", a.MusicState).level = "combat"
    scene_game.named("alarm", a.AudioSource).clip = "mid"
    audio.mixer.bus("ambient").effects.insert(0, a.Chorus())
    return lambda: audio.update(0.05)


def some_plays(audio):
    def play():
        audio.play("far", at=(1, 2, 3), loop=True)
        audio.play("low", follow=scene_game.named("ears", None)).seek(0.2)
        audio.play("shot").fade_to(0.5, 0.1)
        audio.max_voices = 300

    return play


def a_load(audio):
    saved = a.scene_to_data(audio)
    return lambda: a.scene_from_data(saved, audio)


@pytest.mark.parametrize("prepare", [busy_tick, some_plays, a_load])
def test_an_interrupted_system_ticks_saves_and_falls_silent(prepare, make_audio, caplog):
    caplog.set_level(logging.ERROR)

    def interrupted_at(line):
        esper.clear_database()
        with scene_game.new_game(8000) as audio:
            scene_game.build(audio)
            scene_game.play(audio, 0, 12)
            lines = run_until_line(line, prepare(audio))
            gc.enable()
            esper.clear_dead_entities()
            assert np.abs(audio.render(0.1)).max() <= 1
            for entity, source in esper.get_component(a.AudioSource):
                assert audio.sound(entity).active or not source.playing, line
            a.scene_from_data(a.scene_to_data(audio), audio)
            esper.clear_database()
            audio.update()
            audio.stop(fade_out=0)
            assert np.abs(audio.render(0.6)[-100:]).max() < 1e-3 and audio.stats.total_voices == 0, line
            assert not audio.engine.pool.table.memory["live"].any(), line
        return lines

    total = min(interrupted_at(-1) for _ in range(2))  # the first run also fills caches
    for line in random.Random(0).sample(range(1, total), 100):
        assert interrupted_at(line) == line
