"""The wet sound alone of an `AudioSystem`, for the reverb's tests and its comparison with OpenAL Soft."""

import itertools
from contextlib import contextmanager

import esper
import numpy as np

from audio_ecs import AudioListener, AudioSystem, OfflineOutput, ReverbZone, Transform

HEADROOM = 16  # keeps the limiter out of it


def room(preset, **fields):
    return ReverbZone(preset, **{"inner_radius": 0, "outer_radius": 1, **fields})


@contextmanager
def _playing(dry, rate):
    """A world in which mono samples play, along with their opposite on a dry bus. Only the reverb is left."""
    home = esper.current_world
    esper.switch_world("reverb")
    try:
        with AudioSystem(OfflineOutput(rate), max_voices=2) as audio:
            audio.mixer.bus("master").volume = 1 / HEADROOM
            for bus, samples in (("sfx", dry), ("ui", -dry)):
                audio.clips.add(bus, samples, rate)
                audio.play(bus, bus=bus)
            yield audio
    finally:
        esper.switch_world(home)
        esper.delete_world("reverb")


def _wet(audio, frames):
    """On the scale of the dry sound, which is 3 dB down in each ear, and in time with it."""
    audio.update(0.01)
    delay = round(audio.mixer.limiter_delay * audio.output.sample_rate)
    return audio.output.take()[delay : delay + frames] * HEADROOM * 2**0.5


def reverberated(dry, rooms, rate=48_000, cuts=(800,)):
    """The `(frames, 2)` wet signal, rendered in ticks of the sizes in `cuts`.

    `rooms` is the zone that the listener is in, or a dict of zones by the frame at which each replaces the last.
    """
    rooms, sizes = rooms if isinstance(rooms, dict) else {0: rooms}, itertools.cycle(cuts)
    with _playing(dry, rate) as audio:
        here = esper.create_entity(Transform(), AudioListener())
        for start, end in itertools.pairwise([*sorted(rooms), len(dry)]):
            esper.add_component(here, rooms[start])
            while start < end:
                frames = min(next(sizes), end - start)
                audio.update(frames / rate)
                start += frames
        return _wet(audio, len(dry))


def walked(dry, start, end, seconds, rate=48_000):
    """The wet signal for a listener who takes `seconds` to cross from one zone into another."""
    with _playing(dry, rate) as audio:
        ears = Transform()
        esper.create_entity(ears, AudioListener())
        esper.create_entity(Transform(), start)
        esper.create_entity(Transform((1, 0, 0)), end)
        while audio.time * rate < len(dry):
            ears.position.x = min(audio.time / seconds, 1)
            audio.update()
        return _wet(audio, len(dry))


def impulse_response(zone, seconds, rate=48_000):
    return reverberated(np.eye(1, int(seconds * rate))[0], zone, rate)
