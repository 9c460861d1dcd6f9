"""The memory behind the binaural kernels."""

import numpy as np

from audio_ecs.dsp.block import MAX_BUSES, MAX_FRAMES, new_buffer
from audio_ecs.dsp.hrtf.binaural import EARS, BinauralState, Ear, PlacedVoice
from audio_ecs.dsp.hrtf.ear_delay import interpolation_table
from audio_ecs.dsp.hrtf.filter_bank import TILE, new_filter_bank
from audio_ecs.dsp.hrtf.head import Head
from audio_ecs.dsp.hrtf.head_grid import new_placement
from audio_ecs.native.structs import Table


class Binaural:
    """One head's renderer for `slots` voices. Pass `state` to `add_voice` and `finish_bus`."""

    def __init__(self, head: Head, slots: int) -> None:
        self.head = head
        self.state = BinauralState(
            grid=head.grid,
            voices=_new_voices(head, slots),
            ears=_new_ears(head),
            ringing=np.zeros(MAX_BUSES, np.int64),
            ring_frames=max(ear.basis.shape[1] + len(ear.common) for ear in head.ears),
            interpolation=interpolation_table(),
            line=new_buffer(head.tail_frames + MAX_FRAMES),
            scratch=new_buffer(MAX_FRAMES + TILE),
        )


def _new_voices(head: Head, slots: int) -> Table[PlacedVoice]:
    voices = Table(PlacedVoice, slots)
    for voice in voices:
        voice.history = np.zeros(head.tail_frames, np.float32)
        voice.now, voice.target = new_placement(head.grid), new_placement(head.grid)
    return voices


def _new_ears(head: Head) -> Table[Ear]:
    ears = Table(Ear, EARS * MAX_BUSES)
    for side, model in enumerate(head.ears):
        basis, common = model.basis.astype(np.float32), model.common[None].astype(np.float32)
        for bus in range(MAX_BUSES):
            ears[EARS * bus + side] = Ear(
                basis=new_filter_bank(basis),
                common=new_filter_bank(common),
                first_weight=len(head.ears[0].basis) if side else 0,
                lag_sign=-1 if side else 1,
            )
    return ears
