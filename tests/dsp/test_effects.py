"""What each effect does to a sound, against outside figures and the curves in its docstring."""

import math

import numpy as np
import pytest
from kit.audio_files import tone
from kit.reverb_measures import decay_time
from kit.sounds import RATE
from scipy import signal

from audio_ecs import (
    Band,
    BandPass,
    Chorus,
    Compressor,
    Delay,
    Distortion,
    Equalizer,
    HighPass,
    Limiter,
    LowPass,
    OfflineOutput,
    Reverb,
)
from audio_ecs.testing import clicks, level_db, tone_error_db

HEADROOM = 1 / 64
"""The bus's volume, which comes after its effects and keeps the master limiter out of the way."""


@pytest.fixture
def through(make_audio):
    """Plays samples through effects on a new system, and gives what they made, without the master's delay."""

    def play(effects, samples, seconds=None, rate=RATE):
        audio = make_audio(OfflineOutput(rate))
        samples = np.asarray(samples, np.float32)
        audio.clips.add("clip", samples if samples.ndim == 2 else np.column_stack([samples, samples]), rate)
        audio.mixer.bus("sfx").volume = HEADROOM
        audio.mixer.bus("sfx").effects = effects
        audio.play("clip")
        frames, late = round(seconds * rate) if seconds else len(samples), round(audio.mixer.limiter_delay * rate)
        return audio.render(frames / rate + 0.002)[late : late + frames].astype(float) / HEADROOM

    return play


def impulse():
    return np.eye(1, 64)[0]


def noise(frames, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (frames, 2)).astype(np.float32)


def steps(*parts):
    """A constant for each (dB, seconds), so that the output reads as a gain."""
    return np.concatenate([np.full(round(seconds * RATE), 10 ** (db / 20)) for db, seconds in parts])


def db(value):
    return 20 * np.log10(np.abs(value))


def response_db(response, frequencies, rate=RATE):
    return db(signal.freqz(response, worN=np.asarray(frequencies, float), fs=rate)[1])


def analog(shape, q, gain_db=0.0):
    """The prototypes that the Audio EQ Cookbook derives its filters from."""
    a = 10 ** (gain_db / 40)
    poles, slope = [1, 1 / q, 1], math.sqrt(a) / q
    return {
        LowPass: ([1], poles),
        HighPass: ([1, 0, 0], poles),
        BandPass: ([1 / q, 0], poles),
        "peak": ([1, a / q, 1], [1, 1 / (a * q), 1]),
        "low_shelf": ([a, a * slope, a * a], [a, slope, 1]),
        "high_shelf": ([a * a, a * slope, a], [1, slope, a]),
    }[shape]


def scipy_filter(samples, prototype, frequency_hz, rate):
    digital = signal.bilinear(*prototype, fs=0.5 / math.tan(math.pi * frequency_hz / rate))
    return signal.lfilter(*digital, samples, axis=0)


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (LowPass(cutoff_hz=1000), [0.000, -3.010, -12.375, -42.738]),
        (HighPass(cutoff_hz=1000), [-40.025, -3.010, -0.259, 0.000]),
        (Equalizer([Band(1000, 6, q=1)]), [0.065, 6.000, 1.866, 0.048]),
    ],
)
def test_filters_have_the_cookbooks_figures(through, effect, expected):
    response = through([effect], impulse(), 0.1)[:, 0]
    assert response_db(response, [100, 1000, 2000, 10_000]) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000, 96_000, 192_000])
def test_filters_match_scipy_on_random_settings(through, rate):
    random, samples = np.random.default_rng(rate), noise(rate // 10)

    def tuning():
        return np.exp(random.uniform(np.log([20, 0.1]), np.log([0.48 * rate, 40])))

    for kind in [LowPass, HighPass, BandPass] * 3:
        frequency, q = tuning()
        expected = scipy_filter(samples, analog(kind, q), frequency, rate)
        assert level_db(through([kind(frequency, q)], samples, rate=rate) - expected) < level_db(expected) - 100
    for count in (1, 3, 16):
        bands, expected = [], samples
        for shape in random.choice(["peak", "low_shelf", "high_shelf"], count):
            (frequency, q), gain_db = tuning(), random.uniform(-12, 6)
            bands.append(Band(frequency, gain_db, min(q, 4), shape))
            expected = scipy_filter(expected, analog(shape, min(q, 4), gain_db), frequency, rate)
        assert level_db(through([Equalizer(bands)], samples, rate=rate) - expected) < level_db(expected) - 100


def test_a_cutoff_above_half_the_sample_rate_lets_everything_through(through):
    response = through([LowPass(cutoff_hz=20_000)], impulse(), 0.5, rate=22_050)[:, 0]
    assert response_db(response, [100, 5000, 10_000], 22_050) == pytest.approx([0, 0, 0], abs=0.01)


@pytest.mark.parametrize(
    ("knee_db", "expected"),
    [(0, [-40, -25, -20, -18.75, -15]), (10, [-40, -25, -20.9375, -18.75, -15])],
)
def test_the_compressors_curve(through, knee_db, expected):
    compressor = Compressor(threshold_db=-20, ratio=4, knee_db=knee_db, makeup_db=3, attack=0.001)
    heard = through([compressor], steps(*((level, 0.05) for level in (-40, -25, -20, -15, 0))))
    assert db(heard[2300::2400, 0]) - 3 == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("attack", "release"), [(0.002, 0.05), (0.02, 0.3)])
def test_the_compressors_times(through, attack, release):
    samples = steps((0, 0.3), (-40, 0.5))
    heard = through([Compressor(-20, 4, attack, release, knee_db=0)], samples)
    share = (db(samples) - db(heard[:, 0])) / 15
    assert np.argmax(share > 1 - 1 / math.e) / RATE == pytest.approx(attack, rel=0.02)
    assert np.argmax(share[14_400:] < 1 / math.e) / RATE == pytest.approx(attack + release, rel=0.02)


@pytest.mark.parametrize("effect", [Compressor(), Limiter(ceiling_db=-12)])
def test_dynamics_turn_both_channels_down_together(through, effect):
    left, right = through([effect], np.full((9600, 2), [0.01, 0.8]))[-1]
    assert right < 0.3
    assert left / right == pytest.approx(0.01 / 0.8)


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_the_limiter_holds_its_ceiling_and_only_delays_what_is_under_it(through, rate):
    samples, late = noise(rate // 4), round(rate / 1000)
    loud = through(
        [Limiter(ceiling_db=-20)], samples * (1 + 9 * (np.arange(len(samples)) % 999 == 0))[:, None], rate=rate
    )
    assert 0.099 < abs(loud).max() <= 0.1
    for mix in (1, 0.5):
        assert through([Limiter(mix=mix)], samples, rate=rate)[late:] == pytest.approx(samples[:-late], abs=1e-7)


def test_the_limiters_release(through):
    heard = through([Limiter(ceiling_db=-20, release=0.05)], steps((0, 0.1), (-40, 0.3)))
    gain = heard[4800 + 48 :, 0] / 0.01
    assert np.argmax(gain > 1 - 0.9 / math.e) / RATE == pytest.approx(0.05, abs=0.001)


@pytest.mark.parametrize(("time", "rate"), [(0.001, 48_000), (0.12345, 44_100), (4, 8000)])
def test_echoes_come_on_their_frame_long_after_the_sound_has_ended(through, time, rate):
    heard = through([Delay(time, feedback=0.5, mix=0.25)], impulse(), 3.5 * time, rate)
    expected = np.zeros_like(heard)
    expected[:: round(time * rate)] = [[0.75], [0.25], [0.125], [0.0625]]
    assert abs(heard - expected).max() < 1e-6


@pytest.mark.parametrize("damping", [0.5, 1])
def test_damping_takes_treble_from_later_echoes(through, damping):
    _, first, second = through([Delay(0.05, 0.5, damping, mix=1)], impulse(), 0.15)[:, 0].reshape(3, -1)
    assert response_db(first, [50, 16_000]) == pytest.approx([0, 0], abs=0.01)
    bass, corner, treble = 10 ** (response_db(second, [50, 2000, 16_000]) / 20) / 0.5
    assert bass == pytest.approx(1, abs=0.01)
    assert corner == pytest.approx(abs(1 - damping + damping / (1 + 1j)), abs=0.03)
    assert treble == pytest.approx(1 - damping, abs=0.16 * damping)


@pytest.mark.parametrize("chorus", [Chorus(mix=1), Chorus(5, depth=1, delay=0.002, spread=1, mix=1)])
def test_the_chorus_is_as_late_as_its_formula_says(through, chorus):
    times = np.arange(RATE) / RATE
    angles = 2 * np.pi * chorus.rate_hz * times[:, None] + [0, np.pi * chorus.spread]
    late = np.maximum(chorus.delay * (1 + chorus.depth * np.sin(angles)), 2 / RATE)
    expected = 0.5 * np.sin(2 * np.pi * 500 * (times[:, None] - late))
    assert abs(through([chorus], tone(500, 1, RATE)) - expected)[2400:].max() < 1e-5


@pytest.mark.parametrize("feedback", [0.7, -0.7])
def test_a_flanger_held_still_is_a_comb_filter(through, feedback):
    samples, late = noise(4800), np.eye(1, 97, 96)[0]
    wet = signal.lfilter(late, np.eye(1, 97)[0] - feedback * late, samples, axis=0)
    heard = through([Chorus(depth=0, delay=0.002, feedback=feedback)], samples)
    assert abs(heard - (samples + wet) / 2).max() < 1e-5


@pytest.mark.parametrize("hardness", [0, 0.3, 1])
def test_the_distortions_curve(through, hardness):
    levels = np.linspace(-1, 1, 41)
    heard = through([Distortion(12, hardness, output_db=-6)], np.repeat(levels, 8))[4::8, 0]
    driven = levels * 10 ** (12 / 20)
    expected = (1 - hardness) * driven / np.hypot(1, driven) + hardness * driven.clip(-1, 1)
    assert heard == pytest.approx(expected * 10 ** (-6 / 20), abs=1e-6)


def test_distortion_trades_2_db_of_treble_for_less_aliasing(through):
    response = through([Distortion(0, 1, 0)], impulse() / 2)[:, 0] * 2
    assert response_db(response, [10_000]) == pytest.approx([-2], abs=0.05)

    def aliases_db(samples):
        spectrum = abs(np.fft.rfft(samples[-4800:]))  # 10 Hz a bin
        return level_db(np.delete(spectrum[:1000], np.s_[::233]))

    samples = tone(2330, 0.2, RATE)
    heard = through([Distortion(24, 1, 0)], samples)[:, 0]
    assert aliases_db(heard) < aliases_db(np.clip(samples * 10 ** (24 / 20), -1, 1)) - 12


@pytest.mark.parametrize(("reverb", "seconds"), [(Reverb(mix=1), 1.49), (Reverb("hall", decay_time=0.8, mix=1), 0.8)])
def test_a_reverbs_tail_outlasts_the_sound_and_has_its_decay_time(through, reverb, seconds):
    assert decay_time(through([reverb], impulse(), 2), RATE) == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("kind", [LowPass, HighPass, BandPass, Compressor, Delay, Chorus, Distortion, Reverb])
def test_mix_and_bypass(through, kind):
    samples = noise(16_000)
    wet = through([kind(mix=1)], samples)
    assert level_db(wet - samples) > -30
    assert abs(through([kind(mix=0.25)], samples) - (0.75 * samples + 0.25 * wet)).max() < 1e-6
    assert np.array_equal(through([kind(mix=0)], samples), samples)
    assert np.array_equal(through([kind(bypass=True)], samples), samples)


def test_effects_apply_in_their_order(through):
    samples = tone(200, 0.3, RATE)
    clipped_last = through([LowPass(200), Distortion(30, 1)], samples)[-4800:]
    filtered_last = through([Distortion(30, 1), LowPass(200)], samples)[-4800:]
    assert tone_error_db(filtered_last, 200) < -24 < -12 < tone_error_db(clipped_last, 200)
    assert clicks(filtered_last) == []
