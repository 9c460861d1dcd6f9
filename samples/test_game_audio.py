"""How do I test my game's audio? Render it offline and measure it. Run this file with pytest."""

import esper
import pytest

from audio_ecs import AudioListener, AudioOccluder, AudioSource, AudioSystem, Transform
from audio_ecs.testing import clicks, level_db, pan, pitch_hz

# Gives `audio`: an offline system in a fresh world. In a game, this line goes in conftest.py.
pytest_plugins = ["audio_ecs.testing.fixtures"]


def build_level() -> int:
    """The game's code that is under test. Returns the alarm."""
    esper.create_entity(Transform(), AudioListener())
    return esper.create_entity(Transform((-4, 0, 0)), AudioSource("sine", loop=True, pitch=1.5))


def test_the_alarm_is_heard_on_the_left(audio: AudioSystem) -> None:
    alarm = build_level()
    frames = audio.render(0.5)
    assert level_db(frames) > -30, audio.explain(alarm)
    assert pan(frames) < -0.9
    assert pitch_hz(frames) == pytest.approx(660, abs=1)


def test_a_closing_door_quietens_it_without_a_click(audio: AudioSystem) -> None:
    build_level()
    before = audio.render(0.5)
    esper.create_entity(Transform((-2, 0, 0)), AudioOccluder((0.1, 1, 1), transmission=0.25))
    closing, after = audio.render(0.5), audio.render(0.5)
    assert not clicks(closing)
    assert level_db(after) < level_db(before) - 10
