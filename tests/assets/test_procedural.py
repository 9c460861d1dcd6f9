"""Each generated sound is clean, repeatable, and shaped like the thing it is named after."""

import numpy as np
import pytest
from scipy import signal

from audio_ecs.assets.procedural import synthesize
from audio_ecs.components.recipe import Recipe, Synth
from audio_ecs.errors import AudioValueError

RATE = 48_000
every_synth = pytest.mark.parametrize("synth", list(Synth))
several_seeds = pytest.mark.parametrize("seed", range(4))


def sound(synth, **fields):
    return synthesize(Recipe(synth, **fields), RATE)[:, 0].astype(np.float64)


def between(samples, start, end):
    return samples[round(start * RATE) : round(end * RATE)]


def level_db(samples):
    return 10 * np.log10(np.mean(samples**2) + 1e-20)


def envelope_db(samples, window):
    size = round(window * RATE)
    return np.array([level_db(block) for block in samples[: len(samples) // size * size].reshape(-1, size)])


def spectrum(samples, window="hann"):
    return signal.periodogram(samples, RATE, window, detrend=False)


def centroid_hz(samples):
    frequencies, power = spectrum(samples, "boxcar")
    return np.average(frequencies, weights=power)


def strongest_hz(samples):
    frequencies, power = spectrum(samples)
    return frequencies[power.argmax()]


def share_below(samples, limit_hz):
    frequencies, power = spectrum(samples, "boxcar")
    return power[frequencies < limit_hz].sum() / power.sum()


@every_synth
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"seed": 2**32 - 1},
        {"duration": 0.01, "frequency_hz": 20},
        {"duration": 0.01, "frequency_hz": 20_000},
        {"duration": 3.217, "frequency_hz": 333.3},
    ],
)
def test_every_sound_is_mono_with_headroom_and_no_dc(synth, fields):
    frames = synthesize(Recipe(synth, **fields), RATE)
    assert frames.dtype == np.float32 and frames.shape[1] == 1 and frames.flags.c_contiguous
    assert 0.25 < np.abs(frames).max() <= 10 ** (-3 / 20)
    assert abs(frames.mean()) < 1e-5
    if "duration" in fields:
        assert len(frames) == round(fields["duration"] * RATE)


@pytest.mark.parametrize("synth", sorted(set(Synth) - {Synth.SINE, Synth.NOISE}))
@several_seeds
def test_one_shots_start_and_end_in_silence(synth, seed):
    samples = sound(synth, seed=seed)
    assert np.abs(samples[:2]).max() < 0.005 and np.abs(samples[-10:]).max() < 0.001


@every_synth
def test_a_seed_repeats_and_another_differs(synth):
    assert np.array_equal(sound(synth, seed=5), sound(synth, seed=5))
    if synth is not Synth.SINE:
        assert level_db(sound(synth, seed=5) - sound(synth, seed=6)) > level_db(sound(synth, seed=5)) - 40


@every_synth
def test_frequency_moves_the_spectrum(synth):
    assert centroid_hz(sound(synth, frequency_hz=400)) > 1.5 * centroid_hz(sound(synth, frequency_hz=200))


@pytest.mark.parametrize("frequency_hz", [440, 261.63, 20.5])
def test_a_looped_sine_is_one_unbroken_tone(frequency_hz):
    looped = np.tile(sound("sine", frequency_hz=frequency_hz), 2)
    step = 2 * np.pi * frequency_hz / RATE
    # Any sine obeys this recurrence, and a seam or a wrong pitch breaks it.
    assert np.abs(looped[2:] + looped[:-2] - 2 * np.cos(step) * looped[1:-1]).max() < 2e-6
    assert looped[0] == 0


def test_a_sine_cut_mid_cycle_is_faded():
    assert np.abs(sound("sine", frequency_hz=100, duration=0.1025)[-10:]).max() < 0.001


def test_noise_is_white_and_steady():
    samples = sound("noise")
    frequencies, power = signal.welch(samples, RATE, nperseg=256)
    assert np.ptp(10 * np.log10(power[(frequencies > 300) & (frequencies < 12_000)])) < 2
    assert np.ptp(envelope_db(samples, 0.02)) < 1.5


@several_seeds
def test_dark_noise_loops_without_a_step(seed):
    samples = sound("noise", seed=seed, frequency_hz=100)
    bends = np.abs(np.diff(np.tile(samples, 2), 2))
    assert bends[len(samples) - 3 : len(samples) + 1].max() <= bends[: len(samples) - 3].max()
    assert abs(samples[0]) < 0.005


def test_a_beep_is_a_square_with_no_aliases():
    frequencies, power = spectrum(between(sound("beep", frequency_hz=1300, duration=1), 0.1, 0.9), "blackmanharris")
    levels = 10 * np.log10(power / power.max())
    assert levels[np.searchsorted(frequencies, 3899.9)] == pytest.approx(20 * np.log10(1 / 3), abs=0.3)
    assert levels[np.searchsorted(frequencies, 6499.9)] == pytest.approx(20 * np.log10(1 / 5), abs=1)
    off_harmonic = np.abs(frequencies % 2600 - 1300) > 50
    assert levels[off_harmonic].max() < -80


@several_seeds
def test_a_gunshot_cracks_at_once_and_dies_away_darker(seed):
    samples = sound("gunshot", seed=seed)
    assert np.abs(between(samples, 0, 0.002)).max() > 0.5
    assert level_db(between(samples, 0.2, 0.3)) < level_db(between(samples, 0, 0.02)) - 22
    assert centroid_hz(between(samples, 0, 0.01)) > 2 * centroid_hz(between(samples, 0.08, 0.3))


@several_seeds
def test_an_explosion_is_a_long_low_rumble_after_a_bright_blast(seed):
    samples = sound("explosion", seed=seed)
    levels = envelope_db(samples, 0.2)
    assert levels.argmax() == 0 and levels[3] > levels[0] - 18 and levels[-1] < levels[0] - 25
    assert share_below(samples, 300) > 0.6
    assert centroid_hz(between(samples, 0, 0.1)) > 2 * centroid_hz(between(samples, 1, 2))


@several_seeds
def test_a_footstep_is_a_dull_heel_then_a_softer_toe(seed):
    samples = sound("footstep", seed=seed)
    heel, gap, toe = (level_db(between(samples, *span)) for span in ((0, 0.03), (0.05, 0.07), (0.07, 0.12)))
    assert heel - 6 > toe > gap + 3
    assert share_below(samples, 600) > 0.8


@several_seeds
def test_a_reload_is_four_separate_metal_clicks(seed):
    samples = sound("reload", seed=seed)
    levels = np.r_[-200, envelope_db(samples, 0.005)]
    clicks, _ = signal.find_peaks(levels, height=levels.max() - 12, prominence=10)
    assert len(clicks) == 4
    assert share_below(samples, 1000) < 0.1


@several_seeds
def test_a_pickup_rises_from_its_frequency(seed):
    samples = sound("pickup", seed=seed, frequency_hz=1000)
    notes = [strongest_hz(between(samples, *span)) for span in ((0, 0.05), (0.075, 0.105), (0.16, 0.3))]
    assert notes[0] == pytest.approx(1000, abs=20)
    assert notes[2] > 1.15 * notes[1] > 1.15**2 * notes[0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"synth": "gunshoot"}, "did you mean .*'gunshot'"),
        ({"synth": "beep", "duration": 0}, "duration must be at least 0.01"),
        ({"synth": "beep", "frequency_hz": 30_000}, "frequency_hz must be at most 20000"),
        ({"synth": "beep", "seed": -1}, "seed must be a whole number"),
    ],
)
def test_bad_recipes_are_refused(fields, message):
    with pytest.raises(AudioValueError, match=message):
        Recipe(**fields)
