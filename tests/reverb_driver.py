"""The one way that the reverb's tests, and its comparison with OpenAL Soft, reach it."""

import ctypes
import itertools

import numpy as np

from audio_ecs.dsp.block import MAX_FRAMES, new_block
from audio_ecs.dsp.reverb import reverberate_callback
from audio_ecs.mixer.gate import new_gate
from audio_ecs.mixer.reverb import Reverberator


def reverberated(dry, rooms, rate=48_000, cuts=(MAX_FRAMES,)):
    """The `(frames, 2)` wet signal for mono or stereo samples, rendered in blocks of the sizes in `cuts`.

    `rooms` is one `ReverbParameters`, or a dict of them by the frame at which each is set.
    """
    rooms = rooms if isinstance(rooms, dict) else {0: rooms}
    reverb, block, sizes = Reverberator(rate, new_gate()), new_block(rate), itertools.cycle(cuts)
    process = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(reverberate_callback.address)
    samples = np.empty((len(dry), 2), np.float32)
    samples[:] = dry.reshape(len(dry), -1)
    for start, end in itertools.pairwise([*sorted(rooms), len(dry)]):
        reverb.set(rooms[start])
        while start < end:
            span = samples[start : min(start + next(sizes), end)]
            frames = block.frames = len(span)
            block.left[:frames], block.right[:frames], block.sounding = *span.T, bool(span.any())
            process(ctypes.addressof(reverb.state), ctypes.addressof(block))
            span[:, 0], span[:, 1] = block.left[:frames], block.right[:frames]
            assert block.sounding or not span.any()
            start += frames
    return samples


def impulse_response(room, seconds, rate=48_000):
    return reverberated(np.eye(1, int(seconds * rate))[0], room, rate)
