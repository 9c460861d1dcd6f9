"""HRTF and its heads, judged by what an `AudioSystem` renders."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from kit.hrtf_measures import (
    AHEAD,
    HEADROOM,
    LEFT,
    RIGHT,
    THIRD_OCTAVES_HZ,
    TICK,
    band_db,
    impulse_response,
    left_ear_lag,
    pink_db,
    render,
    towards,
)
from kit.sounds import CENTRE, DELAY, RATE, add_steady, add_tone, emitter, listener, run
from pyglm import glm
from scipy import signal

from audio_ecs import OfflineOutput, TopDown
from audio_ecs.testing import clicks, level_db

KEMAR = Path("/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")


def measured_file(name):
    if name == "kemar":
        if not KEMAR.exists():
            pytest.skip("the MIT KEMAR set is not installed (Debian's libmysofa1)")
        return KEMAR
    path = Path(os.environ.get("AUDIO_ECS_CORPUS", ""), "sofa", "LISTEN_1002_IRC_1002_C_HRIR.sofa")
    if not path.exists():
        pytest.skip("AUDIO_ECS_CORPUS doesn't name a folder with the IRCAM Listen set")
    return path


@pytest.fixture
def make_head(make_audio):
    def make(name="analytic", rate=RATE):
        audio = make_audio(OfflineOutput(rate), max_voices=4, hrtf=name == "analytic" or measured_file(name))
        listener()
        return audio

    return make


@pytest.fixture(params=["analytic", "kemar"])
def head(request, make_head):
    """An `AudioSystem` with that head, and a listener at the origin."""
    return make_head(request.param)


@pytest.mark.parametrize(
    ("name", "rate", "every"), [("kemar", RATE, 1), ("kemar", 8000, 9), ("kemar", 192_000, 9), ("listen", 44_100, 1)]
)
def test_impulses_match_the_measured_file(make_head, name, rate, every):
    head = make_head(name, rate)
    with h5py.File(measured_file(name)) as file:
        measured, file_rate = file["Data.IR"][::every], file["Data.SamplingRate"][0]
        azimuth, elevation, _ = file["SourcePosition"][::every].T
        ahead = file["Data.IR"][np.abs(file["SourcePosition"][:, :2]).sum(axis=1).argmin()]
    # A set is scaled as a whole, so that a sound ahead is as loud as a panned one.
    scale = CENTRE / np.sqrt(np.mean(10 ** (np.array(pink_db(ahead, file_rate, min(12_000, 0.45 * rate))) / 10)))
    rendered = np.array([impulse_response(head, direction) for direction in towards(-azimuth, elevation)])
    bands = THIRD_OCTAVES_HZ[: np.searchsorted(THIRD_OCTAVES_HZ, 0.35 * rate)]
    # Each direction is judged by its worst band in its worse ear.
    db = np.abs(band_db(rendered / scale, rate, bands) - band_db(measured, file_rate, bands)).max(axis=(1, 2))
    lags = [left_ear_lag(a, rate) - left_ear_lag(b, file_rate) for a, b in zip(rendered, measured, strict=True)]
    microseconds = np.abs(lags) * 1e6
    for errors, unit in ((db, "dB"), (microseconds, "us")):
        worst = errors.argmax()
        where = f"azimuth {azimuth[worst]:.0f} (to the left), elevation {elevation[worst]:.0f}"
        print(f"{name} at {rate} Hz: median {np.median(errors):.2f} {unit}, worst {errors[worst]:.2f} at {where}")
    assert np.median(db) < 1.5 and db.max() < 3
    assert np.median(microseconds) < 10 and microseconds.max() < 50


@pytest.mark.parametrize("rate", [8000, 44_100, 192_000])
@pytest.mark.parametrize(
    ("azimuth", "microseconds"), [(0, 0), (30, 261), (45, 381), (90, 656), (-60, -488), (150, 261)]
)
def test_the_analytic_time_difference_is_woodworths(make_head, rate, azimuth, microseconds):
    ears = impulse_response(make_head(rate=rate), towards(azimuth))
    assert left_ear_lag(ears, rate) * 1e6 == pytest.approx(microseconds, abs=10)


def test_the_head_shadows_treble_but_not_bass(make_head):
    left, right = band_db(impulse_response(make_head(), RIGHT), RATE, [100, 8000])
    bass, treble = right - left
    assert abs(bass) < 2 and treble > 12


def test_front_back_and_height_sound_different(make_head):
    head = make_head()
    directions = towards([0, 180, 0, 0], [0, 0, 60, -40])
    ahead, behind, above, below = (
        band_db(impulse_response(head, direction)[0], RATE, [500, 6300, 8000]) for direction in directions
    )
    assert np.abs(np.array([behind, above, below])[:, 0] - ahead[0]).max() < 1
    assert behind[1] < ahead[1] - 4 and above[2] > ahead[2] + 4 and below[1] < ahead[1] - 4


def test_the_analytic_head_is_symmetric_and_leaves_a_sound_ahead_uncoloured(make_head):
    head = make_head()
    mirrored = impulse_response(head, towards(-52, 17))[::-1]
    np.testing.assert_allclose(impulse_response(head, towards(52, 17)), mirrored, atol=1e-3)
    np.testing.assert_allclose(band_db(impulse_response(head, AHEAD), RATE), -3.01, atol=0.5)


def test_a_sound_ahead_is_as_loud_as_a_panned_one_and_prompt(head):
    ears = impulse_response(head, AHEAD)
    assert pink_db(ears, RATE) == pytest.approx([-3.01, -3.01], abs=0.2)
    assert np.argmax(np.abs(ears[0]) > 0.2 * np.abs(ears).max()) <= 4


def test_a_sound_at_the_listener_is_ahead(head):
    np.testing.assert_array_equal(impulse_response(head, (0, 0, 0)), impulse_response(head, AHEAD))


def test_the_cues_that_are_read_back_are_those_rendered(head):
    head.clips.add("silence", np.zeros(100), RATE)
    for azimuth, elevation in [(13, 4), (77, -61), (-121, 33), (179, 0), (-179, 0), (0, 89), (0, -89)]:
        sound = head.play("silence", at=7 * towards(azimuth, elevation), loop=True)
        ears, cues = impulse_response(head, towards(azimuth, elevation)), head.acoustics.binaural(sound)
        sound.stop()
        assert (cues.azimuth, cues.elevation) == pytest.approx((azimuth, elevation), abs=0.01)
        assert cues.time_difference == pytest.approx(left_ear_lag(ears, RATE), abs=5e-6)
        assert 20 * np.log10([cues.left_gain, cues.right_gain]) == pytest.approx(pink_db(ears, RATE), abs=0.3)


def test_cues_follow_the_listeners_turn_and_are_none_without_hrtf(audio):
    add_tone(audio)
    listener(rotation=glm.angleAxis(glm.radians(90), glm.vec3(0, 1, 0)))
    near, far, unplaced = (emitter((0, 0, -z), "tone", spatial=z > 0)[0] for z in (2, 50, 0))
    audio.update()
    assert audio.acoustics.binaural(near) is None
    audio.settings.hrtf, audio.settings.hrtf_distance = True, 20
    cues = audio.acoustics.binaural(near)
    assert (cues.azimuth, cues.elevation, cues.time_difference * 1e6) == pytest.approx((90, 0, 656), abs=5)
    assert audio.acoustics.binaural(far) is audio.acoustics.binaural(unplaced) is None


def test_in_2d_a_sound_to_the_side_reaches_that_ear_first(make_audio):
    audio = make_audio(space=TopDown(), hrtf=True)
    listener()
    lags = [left_ear_lag(impulse_response(audio, (x, 0)), RATE) * 1e6 for x in (-400, 0, 100)]
    assert lags[0] < -500 and lags[1] == pytest.approx(0, abs=1) and 200 < lags[2] < 500


def test_the_hole_below_kemar_is_filled_plausibly(make_head):
    head = make_head("kemar")
    for azimuth in (-90, 0, 90, 180):
        rim = impulse_response(head, towards(azimuth, -40))
        for elevation in (-55, -70, -90):
            ears = impulse_response(head, towards(azimuth, elevation))
            assert np.mean(pink_db(ears, RATE)) == pytest.approx(np.mean(pink_db(rim, RATE)), abs=3)
            assert abs(left_ear_lag(ears, RATE)) <= abs(left_ear_lag(rim, RATE)) + 10e-6


@pytest.mark.parametrize("tone_hz", [440, 4000])
@pytest.mark.parametrize("elevation", [0, 35])
def test_a_circling_tone_has_no_zipper_noise(head, tone_hz, elevation):
    frames = 2 * RATE
    tone = np.sin(2 * np.pi * tone_hz * np.arange(frames) / RATE)
    heard = render(head, tone, towards(np.linspace(0, 360, frames // TICK), elevation))
    hz, power = signal.welch(heard[TICK:-TICK], RATE, window="blackmanharris", nperseg=8192, axis=0, detrend=False)
    stray_db = 10 * np.log10(power[np.abs(hz - tone_hz) > 200].sum() / power.sum())
    print(f"stray power of a circling tone: {stray_db:.1f} dB")
    assert stray_db < -70


def test_a_leap_across_the_head_does_not_click(head):
    tone = np.sin(2 * np.pi * 200 * np.arange(8 * TICK) / RATE)
    heard = render(head, tone, [LEFT] * 4 + [RIGHT])
    treble = signal.sosfilt(signal.butter(6, 3000, "highpass", fs=RATE, output="sos"), heard, axis=0)
    assert np.abs(treble[2 * TICK :]).max() < 0.01 * np.abs(heard).max()
    np.testing.assert_allclose(heard[-TICK:], render(head, tone, RIGHT)[-TICK:], atol=1e-4)


@pytest.mark.parametrize("tick_frames", [1, 3, 33, 257])
def test_block_size_does_not_matter(head, tick_frames):
    noise = np.random.default_rng(1).uniform(-1, 1, 2 * TICK)
    np.testing.assert_allclose(render(head, noise, RIGHT, tick_frames), render(head, noise, RIGHT), atol=1e-5)


def test_voices_add_up_through_their_own_buses(head):
    first, second = np.random.default_rng(2).uniform(-1, 1, (2, TICK))
    expected = render(head, first, LEFT) * 0.5 + render(head, np.pad(second[:-7], (7, 0)), RIGHT)
    head.mixer.bus("ui").volume = 0.5
    head.play(head.clips.add("second", second / HEADROOM, RATE), at=RIGHT, delay=7 / RATE)
    np.testing.assert_allclose(render(head, first, LEFT, bus="ui"), expected, atol=1e-4)


def test_a_fade_is_linear_and_leaves_nothing_behind(make_head):
    audio = make_head()
    sound = audio.play(add_steady(audio), at=AHEAD, loop=True)
    level = audio.render(0.1)[-1, 0]
    sound.fade_to(0, 0.1)
    np.testing.assert_allclose(audio.render(0.1)[DELAY:, 0] / level, np.linspace(1, 0, 4800)[:-DELAY], atol=0.01)
    assert not audio.render(0.1)[TICK:].any()


@pytest.mark.parametrize("rate", [8000, 192_000])
def test_the_far_ear_hears_the_end_of_a_clip(make_head, rate):
    audio = make_head(rate=rate)
    cut_short = render(audio, signal.unit_impulse(4, 3), RIGHT, seconds_after=0.01)
    np.testing.assert_allclose(cut_short, render(audio, signal.unit_impulse(len(cut_short), 3), RIGHT), atol=1e-5)


def test_switching_heads_while_a_tone_plays_neither_clicks_nor_drops_out(audio):
    add_tone(audio, 300)
    listener(), emitter(towards(50), "tone", fade_in=0.02)
    heard, kemar = [audio.render(0.1)], measured_file("kemar")
    for choice, seconds in [
        (True, 0.1),
        (kemar, 0.1),
        (False, 1 / 60),
        (True, 1 / 60),
        (kemar, 0),
        (True, 0),
        (False, 0.1),
    ]:
        audio.settings.hrtf = choice
        heard.append(audio.render(seconds))
    assert not clicks(np.vstack(heard))
    periods = [level_db(period) for period in np.vstack(heard)[2400:].reshape(-1, 160, 2)]
    assert min(periods) > level_db(heard[2][2400:]) - 6
    np.testing.assert_allclose(heard[-1][-TICK:], heard[0][-TICK:], atol=1e-5)


def test_a_tone_crosses_the_detail_distance_without_a_click(head):
    head.settings.hrtf_distance = 10
    add_tone(head, 300, amplitude=0.25)
    sound, detailed = head.play("tone", at=AHEAD, loop=True, fade_in=0.02, rolloff=0, doppler=0), []

    def move(time):
        sound.at = towards(100 * time) * (10.5 - 2 * np.cos(2 * np.pi * time) + 0.3 * np.cos(60 * np.pi * time))
        detailed.append(head.acoustics.binaural(sound) is not None)

    assert not clicks(run(head, 3, move)[0], 0.001)
    assert np.count_nonzero(np.diff(detailed[1:])) == 6  # out and in again three times, in spite of the jitter


@pytest.mark.parametrize("channels", [1, 2])
def test_each_ear_keeps_its_level_beyond_the_detail_distance(head, channels):
    hz = np.fft.rfftfreq(RATE // 4, 1 / RATE)
    phases = np.exp(2j * np.pi * np.random.default_rng(3).random(len(hz)))
    pink = np.fft.irfft(phases * ((hz >= 100) & (hz <= 12_000)) / np.sqrt(hz + 1))
    pink = np.column_stack([pink / pink.std() / 4] * channels)
    head.settings.hrtf_distance, steps = 10, []
    for position in towards(*np.random.default_rng(4).uniform((-180, -40), (180, 90), (40, 2)).T):
        near, far = (render(head, pink, position * distance, rolloff=0).std(axis=0) for distance in (9, 12))
        steps += np.abs(20 * np.log10(far / near)).tolist()
    print(f"level step at the detail distance: median {np.median(steps):.2f} dB, worst {max(steps):.2f} dB")
    assert np.median(steps) < 0.3 and max(steps) < 1.5
