"""A voice's own low-pass: one Butterworth biquad, solved for four frames at a time.

Its setting is `low_pass`, 1 / tan(pi * cutoff / rate). Zero is no filter, and the fourth powers of several
causes (walls, air, the source's own cutoff) add up to that of one filter with about their joint effect.
"""

import math

from audio_ecs.dsp.buffers import sweep
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.structs import F32, Floats, Struct
from audio_ecs.native.vectors import lane, load4, quad, splat, store4

# Nearer to Nyquist the filter would ring, so below this it is faded out instead.
_LEAST_DULLNESS = 0.25
_PIECES_PER_DOUBLING = 48
_SHORTEST_PIECE = 8
_SILENT = 1e-20


class History(Struct):
    input: F32
    earlier_input: F32
    output: F32
    change: F32  # from the output before; feeding this back keeps low cutoffs exact in float32


@inlined
def low_pass_amount(cutoff_hz: float, sample_rate: float) -> float:
    return 1 / math.tan(math.pi * cutoff_hz / sample_rate) if cutoff_hz < sample_rate / 2 else 0.0


@kernel
def _filter_piece(history: History, source: Floats, target: Floats, first: int, frames: int, low_pass: float) -> None:
    norm = 1 / (1 + math.sqrt(2) * low_pass + low_pass * low_pass)
    a1, a2 = 2 * (1 - low_pass * low_pass) * norm, (1 - math.sqrt(2) * low_pass + low_pass * low_pass) * norm
    # The feedback's impulse response, and from it what each input and the state add to four outputs.
    h1 = -a1
    h2 = -a1 * h1 - a2
    h3 = -a1 * h2 - a2 * h1
    at_0, at_1 = quad(1.0, h1, h2, h3), quad(0.0, 1.0, h1, h2)
    at_2, at_3 = quad(0.0, 0.0, 1.0, h1), quad(0.0, 0.0, 0.0, 1.0)
    from_change = at_0 * splat(a2)
    leak = (at_0 + at_1 + at_2 + at_3) * splat(-4 * norm)
    at_0, at_1, at_2, at_3 = at_0 * splat(norm), at_1 * splat(norm), at_2 * splat(norm), at_3 * splat(norm)

    inputs = quad(0.0, 0.0, history.earlier_input, history.input)
    output, change = splat(history.output), splat(history.change)
    for index in range(first, first + frames, 4):
        before, inputs = inputs, load4(source, index)
        one_back = quad(lane(before, 3), lane(inputs, 0), lane(inputs, 1), lane(inputs, 2))
        two_back = quad(lane(before, 2), lane(before, 3), lane(inputs, 0), lane(inputs, 1))
        fed = inputs + two_back + one_back * splat(2.0)
        driven = at_0 * splat(lane(fed, 0)) + at_1 * splat(lane(fed, 1))
        driven += at_2 * splat(lane(fed, 2)) + at_3 * splat(lane(fed, 3))
        moved = driven + leak * output + from_change * change
        store4(target, index, output + moved)
        output += splat(lane(moved, 3))
        change = splat(lane(moved, 3) - lane(moved, 2))

    last = first + frames - 1
    history.earlier_input = source[last - 1] if frames > 1 else history.input
    history.input = source[last]
    if frames & 3:
        history.change = target[last] - (target[last - 1] if frames > 1 else history.output)
    else:
        history.change = lane(change, 0)
    history.output = target[last]
    if abs(history.output) + abs(history.change) < _SILENT:
        history.output = history.change = 0.0


@kernel
def apply_low_pass(history: History, source: Floats, target: Floats, frames: int, start: float, end: float) -> None:
    """Filter `source` into `target` while the `low_pass_amount` goes from `start` to `end`."""
    if start == 0:
        history.input = history.earlier_input = history.output = source[0]
        history.change = 0.0
    pieces = 1 + int(_PIECES_PER_DOUBLING * abs(end - start) / (1 + min(start, end)))
    piece = max(_SHORTEST_PIECE, (frames // pieces + 4) & ~3)
    for first in range(0, frames, piece):
        count = min(piece, frames - first)
        low_pass = start + (end - start) * (first + count / 2) / frames
        _filter_piece(history, source, target, first, count, max(low_pass, _LEAST_DULLNESS))
    if min(start, end) < _LEAST_DULLNESS:
        wet, rise = sweep(min(start / _LEAST_DULLNESS, 1.0), min(end / _LEAST_DULLNESS, 1.0), frames)
        for index in range(0, frames, 4):
            dry = load4(source, index)
            store4(target, index, dry + (load4(target, index) - dry) * wet)
            wet += rise
