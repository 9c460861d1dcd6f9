import numpy as np
import pytest
from kit.audio_files import tone
from kit.sounds import CENTRE, DELAY, RATE, add_tone

from audio_ecs import OfflineOutput
from audio_ecs.testing import level_db, tone_error_db

# OpenAL Soft 1.23.1's default resampler on a 44.1 kHz clip, at any of the pitches below.
OPENAL_ERROR_DB = {5000: -46.5, 10_000: -26.5}


@pytest.mark.parametrize("frequency_hz", range(1000, 16_000, 2000))
def test_a_44k_clip_at_pitch_1(audio, frequency_hz):
    add_tone(audio, frequency_hz, rate=44_100)
    audio.play("tone")
    frames = audio.render(0.5)[DELAY + 1000 :, 0]
    assert level_db(frames - tone(frequency_hz, 0.5, RATE)[1000:-DELAY] * CENTRE) - level_db(frames) < -100


@pytest.mark.parametrize("cycles", [101, 503, 1001, 1259, 1500])
@pytest.mark.parametrize("intro", [0, 777])
def test_a_loop_of_fractional_length_holds_the_limit_across_wraps(audio, cycles, intro):
    length = 4411
    frequency_hz = cycles / length * 44_100
    samples = 0.5 * np.sin(2 * np.pi * cycles * np.arange(intro + length + 500) / length + 1)
    samples[intro + length :] = 0.9  # never heard
    audio.clips.add("loop", samples, 44_100, loop_start=intro / 44_100, loop_end=(intro + length) / 44_100)
    audio.play("loop", loop=True)
    frames = audio.render(3)[DELAY:, 0]
    expected = 0.5 * CENTRE * np.sin(2 * np.pi * frequency_hz * np.arange(len(frames)) / RATE + 1)
    assert abs(frames - expected)[500:].max() / (0.5 * CENTRE) < 10 ** (-70 / 20)


@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize("length", [3, 10, 101])
@pytest.mark.parametrize("pitch", [1, 0.37])
def test_a_single_cycle_loops_in_tune(audio, rate, length, pitch):
    audio.clips.add("cycle", 0.5 * np.sin(2 * np.pi * np.arange(length) / length), rate)
    audio.play("cycle", loop=True, pitch=pitch)
    limit = -70 if pitch == 1 or length > 100 else -50 if length == 10 else -15
    assert tone_error_db(audio.render(0.2)[2000:], pitch * rate / length) < limit


@pytest.mark.parametrize("pitch", [0.5, 0.8, 1.1, 1.5])
@pytest.mark.parametrize("frequency_hz", [1000, 5000, 10_000])
def test_pitched_voices(audio, pitch, frequency_hz):
    add_tone(audio, frequency_hz, rate=44_100)
    audio.play("tone", pitch=pitch, loop=True)
    error = tone_error_db(audio.render(1.5)[1000:], frequency_hz * pitch)
    assert error < OPENAL_ERROR_DB.get(frequency_hz, -80)


def test_the_highest_pitch(audio):
    add_tone(audio, 100)
    audio.play("tone", pitch=64, loop=True)
    assert tone_error_db(audio.render(0.2)[1000:], 6400) < -80


def test_sound_above_the_outputs_range_does_not_alias(audio):
    add_tone(audio, 30_000, rate=96_000)
    audio.play("tone")
    assert level_db(audio.render(0.5)[1000:]) < -100


@pytest.mark.parametrize("rate", [8000, 44_100, 96_000, 192_000])
def test_other_output_rates(make_audio, rate):
    audio = make_audio(OfflineOutput(rate))
    add_tone(audio, 1000)
    audio.play("tone", loop=True)
    assert tone_error_db(audio.render(1.5)[rate // 10 :], 1000, rate) < -80


def test_the_cut_into_ticks_makes_no_difference(make_audio):
    def render(steps):
        audio = make_audio()
        audio.clips.add("noise", np.random.default_rng(0).uniform(-0.2, 0.2, (3001, 2)), 44_100)
        for fields in ({}, {"pitch": 1.3, "fade_in": 0.1}, {"low_pass_hz": 900, "delay": 0.0107}):
            audio.play("noise", loop=True, **fields)
        for frames in steps:
            audio.update(frames / RATE)
        return audio.output.take()

    assert render([1, 2, 3, 5, 7, 511, 513, 158] * 10) == pytest.approx(render([12_000]), abs=1e-5)
