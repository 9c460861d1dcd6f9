"""The look-ahead limiter, judged by the samples that it puts out."""

from itertools import cycle

import numpy as np
import pytest

from audio_ecs.dsp.block import MAX_FRAMES, new_block
from audio_ecs.dsp.limiter import limit, new_limiter

RATE = 48000
RATES = [8000, 11025, 44100, 48000, 192000]


def limited(state, samples, rate=RATE, sizes=(MAX_FRAMES,)):
    block, out, at, size = new_block(rate), np.zeros_like(samples), 0, cycle(sizes)
    while len(part := samples[at : at + next(size)]):
        block.frames, block.sounding = len(part), bool(part.any())
        block.left[:], block.right[:] = np.nan, 9.0  # whatever lies past the last frame must not matter
        block.left[: len(part)], block.right[: len(part)] = part.T
        limit.run(state, block)
        if block.sounding:
            out[at : at + len(part)] = np.column_stack([block.left, block.right])[: len(part)]
        at += len(part)
    return out


def bursts(frames):
    """Noise that jumps between silence, quiet and far too loud."""
    rng = np.random.default_rng(1)
    levels = np.repeat(rng.choice([0, 0, 0.1, 0.1, 0.5, 3, 1000], frames // 150 + 1), 150)[:frames, None]
    return (rng.standard_normal((frames, 2)) * levels).astype(np.float32)


@pytest.mark.parametrize("rate", RATES)
def test_a_signal_below_the_ceiling_is_only_delayed(rate):
    state = new_limiter(rate)
    delay = state.delay_frames
    samples = np.random.default_rng(0).uniform(-0.965, 0.965, (3000, 2)).astype(np.float32)
    samples[2000:] = 0
    assert 0.0009 < delay / rate <= 0.0015
    np.testing.assert_array_equal(limited(state, samples, rate, (500, 1, 7, 492)), np.roll(samples, delay, axis=0))


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("ceiling", [0.966, 0.01])
def test_nothing_exceeds_the_ceiling_and_nothing_is_clipped(rate, ceiling):
    state, samples = new_limiter(rate, ceiling, release_seconds=0.002), bursts(9000)
    samples[:, 1] = 0.001  # the channels are linked, so this one shows the gain
    out = limited(state, samples, rate)[state.delay_frames :]
    gain = out[:, 1] / 0.001
    assert ceiling * 0.999 < float(np.abs(out).max()) <= ceiling
    np.testing.assert_allclose(out[:, 0], samples[: len(out), 0] * gain, rtol=1e-5)
    assert np.abs(np.diff(gain)).max() <= 1 / state.delay_frames


def test_the_gain_recovers_at_the_stated_rate_to_exactly_one():
    state, samples = new_limiter(RATE, 0.5, release_seconds=0.05), np.full((RATE, 2), 0.25, np.float32)
    samples[1000] = 2.0
    gain = limited(state, samples)[state.delay_frames :, 0] / 0.25
    assert np.all(gain[: 1000 - state.delay_frames] == 1)
    assert gain[1000 + 2400] == pytest.approx(1 - 0.75 / np.e, abs=0.005)
    assert np.all(gain[RATE // 2 :] == 1) and state.gain == 1


@pytest.mark.parametrize("sizes", [(1,), (3, 511, 47, 48, 49, 2), (97,)])
def test_block_sizes_make_no_difference(sizes):
    samples = bursts(6000)
    whole = limited(new_limiter(RATE, release_seconds=0.0003), samples)
    np.testing.assert_array_equal(limited(new_limiter(RATE, release_seconds=0.0003), samples, sizes=sizes), whole)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("channel", [0, 1])
def test_samples_that_are_not_finite_become_silence(bad, channel):
    samples = np.full((2000, 2), 0.5, np.float32)
    samples[701, channel] = 0
    expected = limited(new_limiter(RATE), samples)
    samples[701, channel] = bad
    np.testing.assert_array_equal(limited(new_limiter(RATE), samples), expected)


def test_the_gain_and_the_last_milliseconds_are_the_whole_state():
    samples, first, second = bursts(8000), new_limiter(RATE), new_limiter(RATE)
    limited(first, samples[:4000])
    limited(second, samples[3900:4000])
    second.gain = first.gain
    np.testing.assert_array_equal(limited(second, samples[4000:]), limited(first, samples[4000:]))
