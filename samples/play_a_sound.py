"""How do I just play a sound? It takes no world, no listener and no loop."""

import time

from audio_ecs import AudioSystem

with AudioSystem() as audio:
    # "pickup" and "explosion" are built in. A file's path goes in the same place.
    audio.play("pickup", pan=-1)
    last = audio.play("explosion", pan=1, volume=0.6, pitch=1.5, delay=0.6)

    # Leaving the block stops all sound.
    while last.active:
        time.sleep(0.05)
