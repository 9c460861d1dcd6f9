"""The reverb as an effect."""

from audio_ecs.dsp.effects.parts import Signal
from audio_ecs.dsp.reverb.process import reverberate
from audio_ecs.dsp.reverb.state import ReverbState, new_reverb
from audio_ecs.native.kernels import entry
from audio_ecs.native.structs import Struct


class RoomState(Struct):
    reverb: ReverbState


def new_room(sample_rate: float) -> RoomState:
    return RoomState(reverb=new_reverb(sample_rate))


@entry
def room(state: RoomState, signal: Signal) -> None:
    reverberate(state.reverb, signal.wet)
    signal.ringing = state.reverb.awake  # or the next sound would meet what is left of this room
