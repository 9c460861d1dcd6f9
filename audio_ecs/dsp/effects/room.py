"""The reverb as an effect."""

from audio_ecs.dsp.compiler import callback
from audio_ecs.dsp.effects.parts import Signal
from audio_ecs.dsp.memory import call
from audio_ecs.dsp.reverb import reverberate_callback
from audio_ecs.dsp.reverb_state import ReverbState, new_reverb
from audio_ecs.dsp.structs import I64, Struct


class RoomState(Struct):
    reverberate: I64  # by address, so that zones and effects share one compilation
    reverb: ReverbState


def new_room(sample_rate: float) -> RoomState:
    return RoomState(reverberate=reverberate_callback.address, reverb=new_reverb(sample_rate))


@callback
def room(state: RoomState, signal: Signal) -> None:
    call(state.reverberate, (state.reverb, signal.wet))
    signal.ringing = state.reverb.awake  # or the next sound would meet what is left of this room
