"""The reverb as it is heard. Expected figures are those of the standard EFX environments."""

import itertools
from dataclasses import replace
from functools import cache

import esper
import numpy as np
import pytest
from kit.reverb_driver import impulse_response, reverberated, room, walked
from kit.reverb_measures import band, channel_correlation, decay_time, echo_density, onset, spectral_flatness
from kit.sounds import listener

from audio_ecs import Transform
from audio_ecs.components.reverb import Reverb, ReverbPreset, ReverbZone, blend, reverb_parameters
from audio_ecs.errors import AudioValueError

RATE = 48_000
TICK = RATE // 60
DECAY_TIMES = {
    "small_room": 0.40,
    "medium_room": 1.49,
    "large_room": 2.31,
    "hall": 3.92,
    "cave": 2.91,
    "sewer": 2.81,
    "outdoor": 1.49,
    "forest": 1.49,
    "underwater": 1.49,
}


def parameters(preset, **overrides):
    return reverb_parameters(room(preset, **overrides))


@cache
def response(preset, **overrides):
    return impulse_response(room(preset, **overrides), parameters(preset, **overrides).decay_time + 0.4)


def noise(seconds, channels=1):
    return np.random.default_rng(1).normal(0, 0.1, (int(seconds * RATE), channels))


def tone(hertz, seconds):
    return 0.25 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)


def span(samples, start, end=1e3):
    return samples[int(start * RATE) : int(end * RATE)]


def level_db(samples, reference=1.0):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)) / np.mean(np.square(reference, dtype=float)))


def steady_level_db(zone, dry):
    return level_db(span(reverberated(dry, zone), len(dry) / RATE - 1), dry)


@pytest.mark.parametrize(("preset", "seconds"), DECAY_TIMES.items())
def test_presets_decay_in_their_time(preset, seconds):
    assert decay_time(response(preset), RATE) == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("seconds", [0.3, 1, 3, 8])
@pytest.mark.parametrize("preset", ["small_room", "hall", "outdoor", "underwater"])
def test_decay_time_is_met_in_any_room(preset, seconds):
    assert decay_time(response(preset, decay_time=seconds), RATE) == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 192_000])
def test_the_sample_rate_changes_neither_decay_nor_delay_nor_level(rate):
    heard = impulse_response(room("large_room"), 2.3, rate)
    assert decay_time(heard, rate) == pytest.approx(2.31, rel=0.1)
    assert onset(heard) / rate == pytest.approx(0.012, abs=0.0005)
    assert 10 * np.log10(np.sum(band(heard, 300, 800, rate) ** 2) / 2 * rate / 1000) == pytest.approx(-8.5, abs=1)


@pytest.mark.parametrize(
    ("preset", "treble_ratio", "delay", "early_gain", "late_gain"),
    [
        ("medium_room", 0.83, 0.007, 0.05, 1.2589),
        ("outdoor", 0.50, 0.179, 0.0585, 0.1089),
        ("forest", 0.54, 0.162, 0.0525, 0.7682),
        ("underwater", 0.10, 0.007, 0.5963, 7.0795),
    ],
)
def test_presets_of_one_decay_time_keep_their_own_character(preset, treble_ratio, delay, early_gain, late_gain):
    assert decay_time(response(preset), RATE, 4500, 5500) / 1.49 == pytest.approx(treble_ratio, abs=0.04)
    assert onset(response(preset)) / RATE == pytest.approx(delay, abs=0.003)
    expected = min(0, 20 * np.log10(0.3162 * np.hypot(early_gain, late_gain)))
    assert steady_level_db(room(preset), band(noise(2), 200, 900, RATE)) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("preset", DECAY_TIMES)
def test_wet_level_of_noise_is_in_its_band_whatever_the_decay_time(preset):
    dry = band(noise(4), 200, 900, RATE)
    short, long = (steady_level_db(room(preset, decay_time=seconds), dry) for seconds in (0.3, 8))
    quietest = -30 if preset == "outdoor" else -14
    assert quietest < short < 1
    assert long == pytest.approx(short, abs=1.5)


def test_as_an_effect_stereo_is_as_loud_as_mono_and_reflections_keep_their_side(audio):
    def through(dry, **overrides):
        audio.mixer.bus("sfx").effects = []
        audio.render(0.1)
        audio.mixer.bus("sfx").effects = [Reverb("cave", mix=1, decay_time=0.3, **overrides)]
        audio.render(0.1)
        audio.play(audio.clips.add("dry", dry, RATE))
        return span(audio.render(3), 1, 2)

    dry = noise(2, channels=2)
    left, right = np.abs(through(dry * (1, 0), late_level=0)).max(axis=0)
    assert right < 1e-9 < 0.01 < left
    assert level_db(through(dry), through(dry[:, [0, 0]])) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("preset", DECAY_TIMES)
def test_the_tail_is_like_decorrelated_noise(preset):
    start = parameters(preset).early_delay + parameters(preset).late_delay + 0.1
    tail = span(response(preset), start, start + DECAY_TIMES[preset] / 2)
    assert echo_density(tail, RATE) > 0.95
    assert spectral_flatness(tail, RATE) > 0.44  # Gaussian noise has 0.56
    assert channel_correlation(tail, RATE) < 0.15
    assert level_db(tail[:, 0], tail[:, 1]) == pytest.approx(0, abs=1)


def test_levels_scale_their_own_part():
    early = response("cave", early_level=0.4, late_level=0)
    late = response("cave", early_level=0, late_level=0.2)
    assert np.sum(early**2) / 2 == pytest.approx(0.4**2, rel=0.05)
    assert np.sum(late**2) / 2 == pytest.approx(0.2**2, rel=0.1)
    assert onset(late) / RATE == pytest.approx(0.015 + 0.022, abs=0.001)
    assert np.allclose(response("cave", early_level=0.8, late_level=0.2, wet=0.5), early + late / 2, atol=1e-6)


@pytest.mark.parametrize("damping", [0, 0.4, 0.8])
def test_damping_shortens_the_treble_alone(damping):
    heard = response("medium_room", damping=damping)
    assert decay_time(heard, RATE, 4500, 5500) == pytest.approx(1.49 * (1 - damping), rel=0.1)
    assert decay_time(heard, RATE) == pytest.approx(1.49, rel=0.1)


def test_diffusion_fills_the_gaps_between_echoes():
    grainy, middling, smooth = (echo_density(span(response("cave", diffusion=d), 0.04, 0.1), RATE) for d in (0, 0.5, 1))
    assert grainy + 0.1 < middling < smooth - 0.1


def test_density_evens_out_the_resonances():
    hollow, full = (spectral_flatness(span(response("medium_room", density=d), 0.1, 1), RATE) for d in (0, 1))
    assert hollow < full - 0.03


def test_a_larger_room_spreads_its_reflections_and_fills_more_slowly():
    def reflections_last(size):
        heard = response("cave", room_size=size, late_level=0, diffusion=0)
        return len(heard) - onset(heard[::-1]) - onset(heard)

    assert reflections_last(1) > 3 * reflections_last(0)
    small, large = (span(response("cave", room_size=size, early_level=0), 0.04, 0.1) for size in (0, 1))
    assert echo_density(large, RATE) < echo_density(small, RATE) - 0.1


def test_block_sizes_do_not_matter():
    dry = np.concatenate([np.zeros((77, 1)), noise(0.05), np.zeros((RATE, 1)), noise(0.05)])
    rooms = {0: room("small_room", decay_time=0.1), 1001: room("cave", decay_time=0.1)}
    whole = reverberated(dry, rooms)
    assert not span(whole, 0.95, 1).any()
    assert np.array_equal(reverberated(dry, rooms, cuts=(1, 7, 64, 511, 3, 200)), whole)


def test_jumps_between_any_two_presets_neither_click_nor_swell():
    order = itertools.chain.from_iterable(itertools.combinations(ReverbPreset, 2))
    rooms = {index * (RATE // 10 + 37): room(preset) for index, preset in enumerate(order)}
    dry = tone(200, 9.5)
    dry[:4800] *= np.hanning(9600)[:4800]
    wet = reverberated(dry, rooms)
    assert np.abs(band(wet, 4000, 20_000, RATE)).max() < 0.25e-3
    assert np.abs(wet).max() < 1


def test_a_walk_between_rooms_keeps_the_pitch():
    wet = span(walked(tone(440, 2), room("small_room"), room("forest"), 1.5), 0.3)
    power = np.sum(np.abs(np.fft.rfft(wet * np.hanning(len(wet))[:, None], axis=0)) ** 2, axis=1)
    hertz = np.fft.rfftfreq(len(wet), 1 / RATE)
    assert np.average(hertz, weights=power) == pytest.approx(440, abs=2)
    assert power[np.abs(hertz - 440) < 13].sum() > 0.9 * power.sum()  # a quarter tone


def test_a_walk_between_rooms_does_not_drain_the_tail():
    wet = walked(np.eye(1, 4 * RATE)[0], room("hall", room_size=0.3), room("hall", room_size=1), 3)
    assert decay_time(wet, RATE) == pytest.approx(3.92, rel=0.15)


def test_the_tail_rings_on_unchanged_after_leaving():
    dry = np.eye(1, 2 * RATE)[0]
    stayed = reverberated(dry, room("hall"))
    dry[RATE] = 1
    assert np.array_equal(reverberated(dry, {0: room("hall"), 2 * TICK: room("none")}), stayed)


def test_a_sleeping_reverb_takes_a_new_room_at_once():
    start = 2**16
    dry = np.eye(1, 2 * RATE, start)[0]
    dry[0] = 1
    wet = reverberated(dry, {0: room("small_room", decay_time=0.1), start: room("outdoor", late_level=0)})
    assert not wet[start - TICK : start].any()
    assert np.allclose(wet[start:], response("outdoor", late_level=0)[: len(dry) - start], atol=1e-7)


def test_a_dying_tail_ends_in_silence_without_denormals():
    wet = np.abs(impulse_response(room("small_room", decay_time=0.1, diffusion=0.01), 1))
    assert wet[wet > 0].min() > np.finfo(np.float32).tiny
    assert not span(wet, 0.9).any()


def test_no_reverb_is_silent():
    assert not reverberated(noise(0.2), room("none")).any()


@pytest.mark.parametrize("rate", [8000, 192_000])
def test_extremes_at_every_tick_do_not_blow_up(rate):
    random = np.random.default_rng(2)
    names = ("early_level", "late_level", "diffusion", "density", "room_size", "wet", "damping")
    rooms = {
        frame: room(
            random.choice(list(ReverbPreset)),
            decay_time=random.choice([0.1, 20, 20, 20, 20, 20]),
            **dict(zip(names, random.integers(2, size=len(names)), strict=True)),
        )
        for frame in range(0, 3 * rate, rate // 60)
    }
    assert np.abs(reverberated(random.normal(0, 0.1, 3 * rate), rooms, rate)).max() < 1


@pytest.mark.parametrize("dry", [noise(20), np.full(20 * RATE, 0.1)], ids=["noise", "offset"])
def test_the_longest_tail_stays_level_while_its_size_flaps(dry):
    sizes = itertools.cycle([room("cave", decay_time=20, late_level=1, room_size=size) for size in (0, 1, 0.5)])
    wet = reverberated(dry, dict(zip(range(0, len(dry), TICK), sizes, strict=False)))
    assert level_db(span(wet, 15), dry) < 3


def test_an_absurd_sample_does_not_poison_the_tail(audio):
    listener(), esper.create_entity(Transform(), room("hall", decay_time=20))
    audio.mixer.bus("sfx").volume = audio.mixer.bus("sfx").user_volume = 1000
    audio.play(audio.clips.add("burst", np.ones(RATE // 100), RATE), volume=1000)
    assert np.abs(span(audio.render(2), 1)).max() < 1e-6


def test_part_of_a_room_is_quieter_and_not_shorter():
    assert blend([(0.5, parameters("hall"))]) == replace(parameters("hall"), wet=0.5)
    assert blend([(0.5, parameters("hall")), (0.5, parameters("none"))]) == replace(parameters("hall"), wet=0.5)
    assert blend([]).wet == blend([(0, parameters("hall"))]).wet == 0


def test_rooms_blend_by_weight():
    both = blend([(0.6, parameters("hall")), (0.2, parameters("small_room"))])
    assert (both.wet, both.decay_time) == pytest.approx((0.8, 0.75 * 3.92 + 0.25 * 0.4))


def test_the_effect_and_the_zone_describe_the_same_room():
    assert reverb_parameters(Reverb("Cave", density=0.2, mix=0.3)) == parameters("cave", density=0.2)
    assert reverb_parameters(Reverb()) == parameters("medium_room")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"inner_radius": 3}, "inner_radius .* at most outer_radius"),
        ({"decay_time": 0}, "decay_time must be at least 0.1"),
        ({"preset": "hal"}, "did you mean .*'hall'"),
    ],
)
def test_a_bad_zone_names_its_fault(fields, message):
    with pytest.raises(AudioValueError, match=message):
        ReverbZone(**{"preset": "hall", "inner_radius": 1, "outer_radius": 2, **fields})
