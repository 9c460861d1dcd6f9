"""How do I keep speech clear? One bus gives way while another sounds."""

import time

import numpy as np

from audio_ecs import AudioSystem, Ducking, Recipe

RATE = 48_000

with AudioSystem() as audio:
    audio.clips.synthesize("waterfall", Recipe("noise", frequency_hz=3000))
    times = np.arange(RATE) / RATE
    phase = 2 * np.pi * (150 * times - 15 * times**2)
    syllables = np.sin(5 * np.pi * times) ** 2
    audio.clips.add("mumble", sum(0.2 / n * syllables * np.sin(n * phase) for n in range(1, 7)), RATE)

    # The release is longer than the gaps between words, so the waterfall doesn't surge in them.
    audio.mixer.bus("ambient").ducking = Ducking(by="voice", gain_db=-15, release=0.3)

    audio.play("waterfall", bus="ambient", loop=True, volume=0.6)
    time.sleep(1)
    audio.play("mumble", bus="voice")
    time.sleep(2.5)
