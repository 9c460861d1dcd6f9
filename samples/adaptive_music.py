"""How does music follow the action? A stem joins in as the intensity rises, then another track fades across."""

import time

import esper
import numpy as np

from audio_ecs import AudioSystem, MusicState, Stem, Track

RATE = 48_000


def add_chord(audio: AudioSystem, name: str, notes_hz: list[int], strikes_per_second: int) -> None:
    """Stands in for a music file."""
    times = np.arange(2 * RATE) / RATE
    since_strike = times * strikes_per_second % 1
    envelope = np.minimum(since_strike * 50, 1) * (1 - since_strike)
    audio.clips.add(name, sum(0.1 * envelope * np.sin(2 * np.pi * hz * times) for hz in notes_hz), RATE)


def run(seconds: float) -> None:
    for _ in range(round(seconds * 60)):
        esper.process()
        time.sleep(1 / 60)


with AudioSystem() as audio:
    esper.add_processor(audio, priority=-100)
    add_chord(audio, "bells", [440, 523, 659], 2)
    add_chord(audio, "bass", [110, 165], 4)
    add_chord(audio, "fanfare", [294, 370, 587], 2)
    audio.music.add("forest", Track("bells", stems=[Stem("bass", silent_at=0.3, full_at=0.8)]))
    audio.wait_until_ready()

    # The game only says what should be playing. The engine makes each change smooth.
    music = MusicState("forest", intensity=0, crossfade=1)
    esper.create_entity(music)
    run(1.5)

    music.intensity = 1
    run(1.5)

    music.track = "fanfare"
    run(2)
