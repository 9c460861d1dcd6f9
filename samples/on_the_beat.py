"""How do I keep a game in time with its music? Beats arrive as events, and sounds can start exactly on one."""

import time

import esper
import numpy as np

from audio_ecs import AudioSystem, Beat, MusicState, Track

RATE, BPM = 48_000, 150

with AudioSystem() as audio:
    esper.add_processor(audio, priority=-100)
    times = np.arange(RATE * 60 // BPM) / RATE
    drum = 0.4 * np.sin(2 * np.pi * 110 * times) * np.exp(-times / 0.03)
    audio.clips.add("drums", np.tile(drum, 8), RATE)
    audio.music.add("groove", Track("drums", bpm=BPM))
    audio.wait_until_ready()
    esper.create_entity(MusicState("groove", crossfade=0))

    for frame in range(180):
        esper.process()

        # An event comes when its beat is heard: right for a flash, but too late to start a sound on that beat.
        for event in audio.events:
            if isinstance(event, Beat):
                print(f"bar {event.bar}, beat {event.beat_in_bar}")

        # The player presses a key, off the beat. The answer waits for the next one.
        if frame in (32, 85, 130) and (beat := audio.music.beat) is not None:
            print(f"  pressed {(beat - round(beat)) * 60_000 / BPM:+.0f} ms from the beat")
            audio.play("beep", start_at=audio.music.next_beat(), pan=1)

        time.sleep(1 / 60)
