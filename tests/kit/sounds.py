"""What many tests share."""

import esper
import numpy as np
import pytest

from audio_ecs import AudioListener, AudioSource, SoundEnded, Transform
from kit.audio_files import tone

RATE = 48_000
DELAY = 48  # the limiter's look-ahead, in frames
CENTRE = 0.5**0.5


def add_tone(audio, frequency_hz=440, seconds=1.0, name="tone", rate=RATE, amplitude=0.5, **options):
    return audio.clips.add(name, tone(frequency_hz, seconds, rate, amplitude), rate, **options)


def add_steady(audio, name="steady", value=0.5, seconds=1.0):
    """A constant, so that every output sample reads as a gain."""
    return audio.clips.add(name, np.full(round(seconds * RATE), value, float), RATE)


def add_ramp(audio, seconds=4.0, name="ramp", **options):
    """Stereo, with each sample a tenth of its own time, so that the output reads as a playhead."""
    times = np.arange(round(seconds * RATE)) / RATE
    return audio.clips.add(name, np.column_stack([times, times]) / 10, RATE, **options)


def heard_time(frames):
    """The playhead of `add_ramp` after these frames."""
    return float(frames[-1, 0]) * 10 + (DELAY + 1) / RATE


def listener(position=(0, 0, 0), **fields):
    return esper.create_entity(Transform(position, **fields), AudioListener())


def emitter(position, clip="steady", **fields):
    source = AudioSource(clip, **{"loop": True, **fields})
    return esper.create_entity(Transform(position), source), source


def spawn(clip, **fields):
    source = AudioSource(clip, spatial=False, **fields)
    return esper.create_entity(source), source


def near(expected, tolerance=1e-5):
    return pytest.approx(expected, abs=tolerance)


def gains(audio, seconds=0.1):
    """Left and right, for `add_steady`, once changes have settled."""
    return audio.render(seconds)[-1] / 0.5


def run(audio, seconds, each_tick=None, dt=1 / 60):
    """Tick the whole world. Returns the frames, and all the events."""
    events = []
    for tick in range(round(seconds / dt)):
        if each_tick:
            each_tick(tick * dt)
        esper.process(dt)
        events += audio.events
    return audio.output.take(), events


def endings(audio, seconds=0.1):
    return [(event.sound, event.reason) for event in run(audio, seconds)[1] if isinstance(event, SoundEnded)]


def reasons(audio, seconds=0.1):
    return [reason for _, reason in endings(audio, seconds)]
