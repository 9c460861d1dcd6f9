"""From a room to the reverb's delays and gains, one short glide at a time.

Gains all move in every glide. Delays take turns, and jump by a crossfade: sliding them would bend the pitch, and
crossfading all at once would drain the tail.
"""

import math

from audio_ecs.dsp.reverb.parts import move_tap, shape_tap
from audio_ecs.dsp.reverb.state import (
    LARGEST_ROOM_SECONDS,
    LINES,
    LONGEST_ONSET_SECONDS,
    REFLECTIONS_SPAN,
    SHORTEST_LINE,
    SMALLEST_ROOM_SECONDS,
    ReverbState,
    Room,
)
from audio_ecs.native.kernels import inlined, kernel

SPARSEST_LINES = 0.45
"""What the lowest density leaves of the lines' length. Shorter lines have fewer resonances."""
FEWEST_TRIPS = 8
"""Around the longest line in one decay time. With fewer, the tail would fall in steps."""
FULL_DIFFUSION = 0.65
"""The all-passes' feedback. With more, they ring."""
MIXING_GAIN = 1 / math.sqrt(LINES)
"""Makes the network's sums and differences lossless."""


@inlined
def is_wet(room: Room) -> bool:
    return room.wet * (room.early_level + room.late_level) > 0


@kernel
def start_glide(state: ReverbState) -> None:
    """End the current glide, and start one towards the wanted room. A dry room leaves the tail as it is."""
    state.wet, state.next_wet = state.next_wet, 0.0
    if is_wet(state.wanted):
        state.room = state.wanted
        state.next_wet = state.wanted.wet
    room, rate, chunk = state.room, state.sample_rate, state.clock.chunk
    state.diffusion, state.next_diffusion = state.next_diffusion, FULL_DIFFUSION * room.diffusion
    state.chunks_glided = 0
    state.turn = turn = (state.turn + 1) % LINES
    move_all = not state.awake

    size = SMALLEST_ROOM_SECONDS * math.exp(room.room_size * math.log(LARGEST_ROOM_SECONDS / SMALLEST_ROOM_SECONDS))
    longest = min(size, room.decay_time / FEWEST_TRIPS) * (SPARSEST_LINES + (1 - SPARSEST_LINES) * room.density)
    loss_per_frame = math.log(1000.0) / (room.decay_time * rate)
    extra_treble_loss = room.damping / max(1 - room.damping, 0.01)
    kept = 0.0
    for index in range(LINES):
        line = state.lines[index]
        move_tap(line.tap, max(line.length * longest * rate, chunk), move_all or index == turn)
        loss = loss_per_frame * line.tap.next_delay
        gain = math.exp(-loss)
        shape_tap(line.tap, state.damping, gain * MIXING_GAIN, math.exp(-loss * extra_treble_loss))
        kept += gain * gain / LINES

    # Feeding in just the power that a trip loses makes the tail's level independent of its decay time.
    late_gain = room.late_level * math.sqrt((1 - kept) / kept)
    # The chunk and the shortest line are delays already.
    first_reflection = max(min(room.early_delay, LONGEST_ONSET_SECONDS) * rate - chunk, 0.0)
    tail_onset = min(room.early_delay + room.late_delay, LONGEST_ONSET_SECONDS)
    late_delay = max((tail_onset - SHORTEST_LINE * longest) * rate - chunk, 0.0)
    for channel in range(2):
        side, first_turn = state.sides[channel], channel * LINES // 2
        move_tap(side.late_tap, late_delay, move_all or turn == first_turn)
        shape_tap(side.late_tap, state.tone, late_gain, room.brightness)
        for index in range(len(side.reflections)):
            reflection = side.reflections[index]
            delay = first_reflection + reflection.time * REFLECTIONS_SPAN * size * rate
            move_tap(reflection.tap, delay, move_all or turn == first_turn + 1 + index)
            shape_tap(reflection.tap, state.tone, room.early_level * reflection.gain, room.brightness)
