"""Owns the memory that the render loop works on."""

import ctypes
from collections import deque
from collections.abc import Iterator

from audio_ecs.dsp.block import DECLICK_SECONDS, MAX_BUSES, MAX_FRAMES, new_block, new_buffer
from audio_ecs.dsp.interpolate import cubic_table, shift_table
from audio_ecs.dsp.limiter import new_limiter
from audio_ecs.dsp.ramp import Ramp, steady
from audio_ecs.mixer.lock import enter, leave, new_mixer_lock
from audio_ecs.mixer.playback import Playback
from audio_ecs.mixer.render import mix_into, reroute
from audio_ecs.mixer.samples import SECOND_CHANNEL
from audio_ecs.mixer.state import UNLIMITED_VOICES, BusState, MixerState, Plugin, Routing, Voice, Voices
from audio_ecs.native.kernels import entry
from audio_ecs.native.stopwatch import new_stopwatch
from audio_ecs.native.structs import Struct, Table

_LONGEST_TAIL_SECONDS = 1.5
_SHORTEST_GLIDE_SECONDS = 0.008
_LONGEST_GLIDE_SECONDS = 0.034


def plugin(function: entry[..., None], state: Struct) -> Plugin:
    return Plugin(function=function.address, state=ctypes.addressof(state))


@entry
def move_voices(mixer: MixerState, larger: Voices) -> None:
    enter(mixer.mixer_lock)
    for slot in range(mixer.voices.used):
        larger.slots[slot] = mixer.voices.slots[slot]
    mixer.voices.slots = larger.slots
    leave(mixer.mixer_lock)


def slots_for(max_voices: int) -> int:
    """Every voice may be fading out while another takes its place."""
    return 2 * (max_voices + UNLIMITED_VOICES)


class Renderer:
    def __init__(self, sample_rate: int, max_voices: int) -> None:
        self.sample_rate = sample_rate
        self.mixer_lock = new_mixer_lock()
        self.voices = Table(Voice, slots_for(max_voices))
        self.buses = Table(BusState, MAX_BUSES)
        self.state = MixerState(
            mixer_lock=self.mixer_lock,
            stopwatch=new_stopwatch(),
            sample_rate=sample_rate,
            declick_frames=round(DECLICK_SECONDS * sample_rate),
            buses=self.buses,
            limiter=new_limiter(sample_rate),
            width=steady(1),
            output=new_block(sample_rate),
            wet=new_block(sample_rate),
            outgoing=new_block(sample_rate),
            cubic_table=cubic_table(),
            shift_table=shift_table(),
            window=new_buffer(2 * SECOND_CHANNEL),
            downmix=new_buffer(SECOND_CHANNEL),
            resampled=new_buffer(MAX_FRAMES + 16),
            filtered=new_buffer(),
        )
        self.state.voices.slots = self.voices
        self.routing = Routing()
        """A draft of what the mixer follows. `publish_routing` makes it so."""
        self._routed: list[object] = []  # the arrays that the mixer may be reading
        self._retired: deque[tuple[int, object]] = deque()
        self._paced_for = -1.0
        self.pace(1 / 60)

    @property
    def time(self) -> float:
        return self.state.clock / self.sample_rate

    def prepare_bus(self, index: int) -> None:
        self.buses[index] = BusState(block=new_block(self.sample_rate), send=new_buffer())
        self.buses[index].levels.duck = 1.0

    def pace(self, tick_seconds: float) -> None:
        """Let changes take as long as a tick, so that a change in every tick makes a smooth line."""
        if tick_seconds != self._paced_for:
            seconds = min(max(tick_seconds, _SHORTEST_GLIDE_SECONDS), _LONGEST_GLIDE_SECONDS)
            self.state.glide, self._paced_for = round(seconds * self.sample_rate), tick_seconds

    def is_fading(self, volume: Ramp) -> bool:
        """Rather than gliding over one tick."""
        return volume.frames > self.state.glide

    def publish_routing(self) -> None:
        self._routed.append((self.routing.buses, self.routing.order))
        reroute.run(self.state, self.routing)
        del self._routed[:-1]

    def make_room(self, max_voices: int) -> None:
        if slots_for(max_voices) > len(self.voices):
            self._larger = larger = Table(Voice, slots_for(max_voices))  # kept first, in case of an interrupt
            move_voices.run(self.state, Voices(slots=larger))
            self.voices = larger

    def skip(self, frames: int) -> None:
        """Mix frames that nobody will hear, to keep time."""
        mix_into.run(self.state, 0, frames)

    def streamed_playbacks(self) -> Iterator[Playback]:
        """Read without the mixer's lock, so they may be a block out of date."""
        voices = self.voices
        for slot in voices.memory["streamed"][: self.state.voices.used].nonzero()[0].tolist():
            if voices[slot].active:
                yield voices[slot].playback

    def retire(self, memory: object) -> None:
        """Keep memory alive until the tails of the voices that read it are over."""
        self._retired.append((self.state.clock + int(_LONGEST_TAIL_SECONDS * self.sample_rate), memory))

    def free_retired(self) -> None:
        while self._retired and self._retired[0][0] <= self.state.clock:
            self._retired.popleft()
