"""The reverb: early reflections, and a tail from a modulated feedback delay network of sixteen lines.

    input -> wet -> history -+-> reflections -> all-passes ------------------------------+-> output
                             +-> all-passes -> lines -> damping -> Hadamard matrix -+----+
                                                 ^---------- rotations <------------+

It is the feedback matrix that is modulated, by slow rotations, and not the delays. That keeps resonances from
settling into tones while the matrix stays lossless, so the decay time is exact and the pitch is steady.

The work is done in chunks of about a millisecond, however the blocks are cut.
"""

from audio_ecs.dsp.block import Block
from audio_ecs.dsp.reverb.parts import ALMOST_ZERO, add_tap, apply_poles, diffuse, fill, glide, mirror, power
from audio_ecs.dsp.reverb.state import HISTORY_SECONDS, LINES, ReverbState, Side, new_reverb
from audio_ecs.dsp.reverb.tuning import is_wet, start_glide
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.structs import Floats
from audio_ecs.native.vectors import load4, quad, splat, store4

__all__ = ["ReverbState", "new_reverb", "reverberate"]

QUIET_POWER = 1e-14
"""-140 dB, below which neither the input nor the tail keeps the reverb awake."""
ABSURD_POWER = 1e12
OUTPUT_ROWS = (5, 10)
"""After mixing, each row holds all the lines, with signs that leave any two rows uncorrelated."""


@kernel
def _feed(state: ReverbState, side: Side) -> None:
    """Take a channel's input into its history, and read the reflections and the network's input from there."""
    clock, frames, history = state.clock, side.frames, side.history.samples
    at = clock.frame & side.history.mask
    wet, step = glide(clock, state.wet, state.next_wet)
    for frame in range(0, clock.chunk, 4):
        store4(history, at + frame, wet * load4(frames, frame))
        wet += step
    mirror(side.history, clock)
    fill(side.early.samples, clock.chunk, ALMOST_ZERO)
    fill(side.late.samples, clock.chunk, ALMOST_ZERO)
    for index in range(len(side.reflections)):
        add_tap(side.early, side.reflections[index].tap, clock)
    add_tap(side.late, side.late_tap, clock)
    apply_poles(side.early, side.late, state.tone, clock.chunk)
    for index in range(len(side.early_diffusers)):
        diffuse(side.early, side.early_diffusers[index], clock, state.diffusion, state.next_diffusion)
    for index in range(len(side.late_diffusers)):
        diffuse(side.late, side.late_diffusers[index], clock, state.diffusion, state.next_diffusion)


@inlined
def _mix_four(state: ReverbState, first: int, stride: int) -> None:
    """Apply a Hadamard matrix to four of the lines' rows."""
    one, two = state.lines[first].row.samples, state.lines[first + stride].row.samples
    three, four = state.lines[first + 2 * stride].row.samples, state.lines[first + 3 * stride].row.samples
    for frame in range(0, state.clock.chunk, 4):
        a, b, c, d = load4(one, frame), load4(two, frame), load4(three, frame), load4(four, frame)
        a, b, c, d = a + b, a - b, c + d, c - d
        store4(one, frame, a + c)
        store4(two, frame, b + d)
        store4(three, frame, a - c)
        store4(four, frame, b - d)


@kernel
def _feed_back(state: ReverbState, pair: int) -> None:
    """Add a channel to each of two rows, rotate them together, send them down their lines, and empty them."""
    clock, spin, one, other = state.clock, state.spins[pair], state.lines[2 * pair], state.lines[2 * pair + 1]
    cosine, sine = splat(spin.cosine), splat(spin.sine)
    spin.cosine, spin.sine = (
        spin.cosine * spin.chunk_cosine - spin.sine * spin.chunk_sine,
        spin.sine * spin.chunk_cosine + spin.cosine * spin.chunk_sine,
    )
    share = splat(4 / clock.chunk)
    cosine_step, sine_step = (splat(spin.cosine) - cosine) * share, (splat(spin.sine) - sine) * share
    cosine += cosine_step * quad(0, 0.25, 0.5, 0.75)
    sine += sine_step * quad(0, 0.25, 0.5, 0.75)

    left, right = state.sides[0].late.samples, state.sides[1].late.samples
    ones, one_line, one_at = one.row.samples, one.tap.ring.samples, clock.frame & one.tap.ring.mask
    others, other_line, other_at = other.row.samples, other.tap.ring.samples, clock.frame & other.tap.ring.mask
    for frame in range(0, clock.chunk, 4):
        a, b = load4(ones, frame) + load4(left, frame), load4(others, frame) + load4(right, frame)
        store4(one_line, one_at + frame, cosine * a + sine * b)
        store4(other_line, other_at + frame, cosine * b - sine * a)
        store4(ones, frame, splat(ALMOST_ZERO))
        store4(others, frame, splat(ALMOST_ZERO))
        cosine += cosine_step
        sine += sine_step
    mirror(one.tap.ring, clock)
    mirror(other.tap.ring, clock)


@inlined
def _render_chunk(state: ReverbState) -> None:
    clock, lines = state.clock, state.lines
    clock.progress = state.chunks_glided / state.glide_chunks
    for index in range(LINES):
        add_tap(lines[index].row, lines[index].tap, clock)
    for index in range(0, LINES, 2):
        apply_poles(lines[index].row, lines[index + 1].row, state.damping, clock.chunk)
    for stride, group_stride in ((1, 4), (4, 1)):
        for group in range(4):
            _mix_four(state, group * group_stride, stride)
    for channel in range(2):
        side = state.sides[channel]
        _feed(state, side)
        frames, early, tail = side.frames, side.early.samples, lines[OUTPUT_ROWS[channel]].row.samples
        for frame in range(0, clock.chunk, 4):
            store4(frames, frame, load4(early, frame) + load4(tail, frame))
    for pair in range(LINES // 2):
        _feed_back(state, pair)
    clock.frame += clock.chunk
    state.chunks_glided += 1


@inlined
def _replace_chunk(state: ReverbState) -> None:
    """Turn a chunk of input into a chunk of output, waking up or falling asleep as it requires."""
    chunk, left, right = state.clock.chunk, state.sides[0].frames, state.sides[1].frames
    entering = power(left, right, chunk)
    if not entering < ABSURD_POWER:  # one NaN would circulate for ever
        entering = 0.0
        fill(left, chunk, 0.0)
        fill(right, chunk, 0.0)
    state.input_sounding = entering > QUIET_POWER
    fed = state.input_sounding and is_wet(state.wanted)

    if fed and not state.awake:
        start_glide(state)
        start_glide(state)  # from the wanted room to itself
        state.awake = True
        if state.input_ignored:  # a sound already under way fades in, while a new one keeps its attack
            state.wet = 0.0
    if state.awake:
        if state.chunks_glided == state.glide_chunks:
            start_glide(state)
        _render_chunk(state)
        state.quiet_frames = 0 if fed or power(left, right, chunk) > QUIET_POWER else state.quiet_frames + chunk
        # By then nothing audible is left in any ring, so none has to be cleared.
        state.awake = state.quiet_frames < HISTORY_SECONDS * state.sample_rate
    state.input_ignored = state.input_sounding and not state.awake
    if not state.awake:
        fill(left, chunk, 0.0)
        fill(right, chunk, 0.0)


@kernel
def _exchange(one: Floats, one_at: int, other: Floats, other_at: int, count: int) -> None:
    whole = count & -4
    for frame in range(0, whole, 4):
        held = load4(one, one_at + frame)
        store4(one, one_at + frame, load4(other, other_at + frame))
        store4(other, other_at + frame, held)
    for frame in range(whole, count):
        one[one_at + frame], other[other_at + frame] = other[other_at + frame], one[one_at + frame]


@entry
def reverberate(state: ReverbState, block: Block) -> None:
    """Replace a block with its reverberation alone."""
    chunk, arriving = state.clock.chunk, block.sounding
    if not (arriving or state.awake or state.input_sounding):
        state.filled = (state.filled + block.frames) & (chunk - 1)
        return
    block.sounding = False
    done = 0
    while done < block.frames:
        count = min(block.frames - done, chunk - state.filled)
        _exchange(block.left, done, state.sides[0].frames, state.filled, count)
        _exchange(block.right, done, state.sides[1].frames, state.filled, count)
        block.sounding |= state.awake
        state.input_sounding |= arriving
        done += count
        state.filled += count
        if state.filled == chunk:
            state.filled = 0
            _replace_chunk(state)
