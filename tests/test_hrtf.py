"""The binaural renderer and its heads, judged by rendered samples."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import signal

from audio_ecs.assets.sofa import load_head
from audio_ecs.dsp.analytic_head import analytic_head
from audio_ecs.dsp.arrival import Arrival
from audio_ecs.dsp.binaural import add_voice, finish_bus
from audio_ecs.dsp.block import MAX_BUSES, MAX_FRAMES, new_block, new_buffer
from audio_ecs.errors import AudioError
from audio_ecs.mixer.hrtf import Binaural

RATE = 48_000
TICK = 800
KEMAR = Path("/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")
THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-5, 12) / 3)  # 315 Hz to 12.5 kHz
AHEAD, RIGHT, LEFT = (0, 0, 1), (1, 0, 0), (-1, 0, 0)


@cache
def renderer(head):
    return Binaural(head, slots=2)


def call(callback, *arguments):
    ctypes.CFUNCTYPE(None)(callback.address)(*arguments)


def mix_block(head, frames, arrivals=(), bus=0):
    state, block = renderer(head).state, new_block(head.sample_rate)
    block.frames = frames
    for arrival in arrivals:
        call(add_voice, ctypes.byref(state), ctypes.byref(arrival))
    call(finish_bus, ctypes.byref(state), ctypes.c_int64(bus), ctypes.byref(block))
    return block


def ring_out(head):
    while mix_block(head, MAX_FRAMES).sounding:
        pass


def new_arrival(samples, direction, **fields):
    padded = new_buffer() + np.nan  # nothing past the span may be heard
    padded[: len(samples)] = samples
    right, up, forward = direction
    fields = {"gain_start": 1, "gain_end": 1, **fields}
    return Arrival(samples=padded, frames=len(samples), right=right, up=up, forward=forward, **fields)


def render(head, samples, path, block_frames=MAX_FRAMES):
    """One voice as (frames, 2). `path` is a direction, or one for each tick."""
    path, blocks, done = np.atleast_2d(path), [], 0
    while done < len(samples):
        tick, glide = done // TICK, TICK - done % TICK
        span = samples[done : done + min(block_frames, glide)]
        arrival = new_arrival(span, path[min(tick, len(path) - 1)], fresh=done == 0, glide_frames=glide)
        block = mix_block(head, len(span), [arrival])
        blocks.append(np.column_stack([block.left, block.right])[: len(span)])
        done += len(span)
    ring_out(head)
    return np.vstack(blocks).astype(float)


def impulse_response(head, direction):
    """Left and right, as rows."""
    return render(head, signal.unit_impulse(int(head.sample_rate * 0.012)), direction).T


def towards(azimuth_degrees, elevation_degrees=0):
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_degrees), np.radians(elevation_degrees))
    return np.stack([np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)], -1)


def band_db(responses, rate, centres_hz=THIRD_OCTAVES_HZ):
    power, hz = np.abs(np.fft.rfft(responses, 8192)) ** 2, np.fft.rfftfreq(8192, 1 / rate)
    bands = [power[..., (hz >= centre / 2 ** (1 / 6)) & (hz < centre * 2 ** (1 / 6))] for centre in centres_hz]
    return 10 * np.log10(np.stack([band.mean(axis=-1) for band in bands], axis=-1))


@cache
def low_pass(rate):
    return signal.butter(4, 1500, fs=rate, output="sos")


def left_ear_lag(ears, rate):
    """Seconds, from the peak of the low-passed ears' cross-correlation."""
    left, right = signal.sosfilt(low_pass(rate), np.pad(ears, [(0, 0), (0, 256)]))
    correlation = signal.correlate(left, right)
    peak = correlation.argmax()
    before, top, after = correlation[peak - 1 : peak + 2]
    return (peak - len(right) + 1 + (after - before) / (2 * (2 * top - before - after))) / rate


def pink_db(ears, rate):
    hz = np.geomspace(100, min(12_000, 0.45 * rate), 400)
    return [10 * np.log10(np.mean(np.abs(signal.freqz(ear, worN=hz, fs=rate)[1]) ** 2)) for ear in ears]


def measured_file(name):
    if name == "kemar":
        if not KEMAR.exists():
            pytest.skip("the MIT KEMAR set is not installed (Debian's libmysofa1)")
        return KEMAR
    path = Path(os.environ.get("AUDIO_ECS_CORPUS", ""), "sofa", "LISTEN_1002_IRC_1002_C_HRIR.sofa")
    if not path.exists():
        pytest.skip("AUDIO_ECS_CORPUS doesn't name a folder with the IRCAM Listen set")
    return path


@cache
def named_head(name, rate=RATE):
    return analytic_head(rate) if name == "analytic" else load_head(measured_file(name), rate)


@pytest.fixture(params=["analytic", "kemar"])
def head(request):
    return named_head(request.param)


@pytest.mark.parametrize(
    ("name", "rate", "every"), [("kemar", RATE, 1), ("kemar", 8000, 9), ("kemar", 192_000, 9), ("listen", 44_100, 1)]
)
def test_impulses_match_the_measured_file(name, rate, every):
    head = named_head(name, rate)
    with h5py.File(measured_file(name)) as file:
        measured, file_rate = file["Data.IR"][::every], file["Data.SamplingRate"][0]
        azimuth, elevation, _ = file["SourcePosition"][::every].T
    rendered = np.array([impulse_response(head, direction) for direction in towards(-azimuth, elevation)])
    bands = THIRD_OCTAVES_HZ[: np.searchsorted(THIRD_OCTAVES_HZ, 0.35 * rate)]
    # Each direction is judged by its worst band in its worse ear.
    db = np.abs(band_db(rendered / head.scale, rate, bands) - band_db(measured, file_rate, bands)).max(axis=(1, 2))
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
def test_the_analytic_time_difference_is_woodworths(rate, azimuth, microseconds):
    ears = impulse_response(analytic_head(rate), towards(azimuth))
    assert left_ear_lag(ears, rate) * 1e6 == pytest.approx(microseconds, abs=10)


def test_the_head_shadows_treble_but_not_bass():
    left, right = band_db(impulse_response(analytic_head(RATE), RIGHT), RATE, [100, 8000])
    bass, treble = right - left
    assert abs(bass) < 2 and treble > 12


def test_front_back_and_height_sound_different():
    directions = towards([0, 180, 0, 0], [0, 0, 60, -40])
    ahead, behind, above, below = (
        band_db(impulse_response(analytic_head(RATE), direction)[0], RATE, [500, 6300, 8000])
        for direction in directions
    )
    assert np.abs(np.array([behind, above, below])[:, 0] - ahead[0]).max() < 1
    assert behind[1] < ahead[1] - 4 and above[2] > ahead[2] + 4 and below[1] < ahead[1] - 4


def test_the_analytic_head_is_symmetric_and_leaves_a_sound_ahead_uncoloured():
    head = analytic_head(RATE)
    mirrored = impulse_response(head, towards(-52, 17))[::-1]
    np.testing.assert_allclose(impulse_response(head, towards(52, 17)), mirrored, atol=1e-3)
    np.testing.assert_allclose(band_db(impulse_response(head, AHEAD), RATE), -3.01, atol=0.5)


def test_a_sound_ahead_is_as_loud_as_a_panned_one_and_prompt(head):
    ears = impulse_response(head, AHEAD)
    assert pink_db(ears, RATE) == pytest.approx([-3.01, -3.01], abs=0.2)
    assert np.argmax(np.abs(ears[0]) > 0.2 * np.abs(ears).max()) <= 4


@pytest.mark.parametrize("direction", [(0, 0, 0), (0, 0, -0.0), (np.nan, 0, 1)])
def test_no_direction_is_ahead(head, direction):
    np.testing.assert_array_equal(impulse_response(head, direction), impulse_response(head, AHEAD))


def test_cues_tell_what_is_rendered(head):
    for direction in [*towards([13, 77, -121, 180, -180], [4, -61, 33, 0, 0]), (0, 1, 0), (0, -1, 0)]:
        ears, cues = impulse_response(head, direction), head.cues(*direction)
        assert cues.time_difference == pytest.approx(left_ear_lag(ears, RATE), abs=5e-6)
        assert 20 * np.log10([cues.left_gain, cues.right_gain]) == pytest.approx(pink_db(ears, RATE), abs=0.3)


def test_the_hole_below_kemar_is_filled_plausibly():
    head = named_head("kemar")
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
    hz, power = signal.welch(heard[TICK:], RATE, window="blackmanharris", nperseg=8192, axis=0, detrend=False)
    stray_db = 10 * np.log10(power[np.abs(hz - tone_hz) > 200].sum() / power.sum())
    assert stray_db < -70


def test_a_leap_across_the_head_does_not_click(head):
    tone = np.sin(2 * np.pi * 200 * np.arange(8 * TICK) / RATE)
    heard = render(head, tone, [LEFT] * 4 + [RIGHT])
    clicks = signal.sosfilt(signal.butter(6, 3000, "highpass", fs=RATE, output="sos"), heard, axis=0)
    assert np.abs(clicks[2 * TICK :]).max() < 0.01 * np.abs(heard).max()
    np.testing.assert_allclose(heard[-TICK:], render(head, tone, RIGHT)[-TICK:], atol=1e-4)


@pytest.mark.parametrize("block_frames", [1, 3, 33, 257])
def test_block_size_does_not_matter(head, block_frames):
    noise = np.random.default_rng(1).uniform(-1, 1, 2 * TICK)
    np.testing.assert_allclose(render(head, noise, RIGHT, block_frames), render(head, noise, RIGHT), atol=1e-5)
    tone, path = np.sin(np.arange(2 * TICK) / 8), towards([20, 30])
    np.testing.assert_allclose(render(head, tone, path, block_frames), render(head, tone, path), atol=2e-3)


def test_voices_and_spans_add_up_on_their_own_bus(head):
    first, second = np.random.default_rng(2).uniform(-1, 1, (2, MAX_FRAMES))
    bus, cut = MAX_BUSES - 1, 101
    expected = render(head, first, LEFT) * 0.5 + render(head, np.pad(second[:-7], (7, 0)), RIGHT)
    half = {"gain_start": 0.5, "gain_end": 0.5, "bus": bus}
    arrivals = [
        new_arrival(first[:cut], LEFT, fresh=True, **half),
        new_arrival(second[:-7], RIGHT, fresh=True, slot=1, offset=7, bus=bus),
        new_arrival(first[cut:], LEFT, offset=cut, **half),
    ]
    assert not mix_block(head, MAX_FRAMES, arrivals, bus=0).sounding
    block = mix_block(head, MAX_FRAMES, bus=bus)
    np.testing.assert_allclose(np.column_stack([block.left, block.right])[:MAX_FRAMES], expected, atol=1e-5)
    assert [mix_block(head, MAX_FRAMES, bus=bus).sounding for _ in range(2)] == [True, False]


def test_a_gain_ramp_is_linear_and_leaves_nothing_behind():
    head, ones = analytic_head(RATE), np.ones(MAX_FRAMES)
    level = mix_block(head, MAX_FRAMES, [new_arrival(ones, AHEAD, fresh=True)]).left[MAX_FRAMES - 1]
    fade = mix_block(head, MAX_FRAMES, [new_arrival(ones, AHEAD, gain_end=0)]).left[:MAX_FRAMES]
    np.testing.assert_allclose(fade / level, np.linspace(1, 0, MAX_FRAMES), atol=0.01)
    mix_block(head, MAX_FRAMES)
    assert not render(head, np.zeros(TICK), RIGHT).any()


@pytest.mark.parametrize("rate", [8000, 192_000])
def test_tail_frames_of_silence_let_the_far_ear_finish(rate):
    head = analytic_head(rate)
    whole = render(head, signal.unit_impulse(MAX_FRAMES), RIGHT)
    cut_short = mix_block(head, MAX_FRAMES, [new_arrival(signal.unit_impulse(1 + head.tail_frames), RIGHT, fresh=True)])
    ring_out(head)
    np.testing.assert_allclose(cut_short.left[:MAX_FRAMES], whole[:, 0], atol=1e-6)


SIX_WAYS = np.array([[0, 0, 1], [90, 0, 1], [180, 0, 1], [270, 0, 1], [0, 90, 1], [0, -90, 1]], float)


def write_sofa(path, changes=(), position_type="spherical", data_type="FIR"):
    """A head whose ear facing the source is twice as loud, and 24 frames (0.5 ms) earlier by Data.Delay."""
    responses, delays = np.zeros((6, 2, 32)), np.full((6, 2), 30.0)
    responses[..., 5] = 1
    responses[1, 0] = responses[3, 1] = 2 * responses[0, 0]
    delays[1, 0] = delays[3, 1] = 6
    variables = {"Data.IR": responses, "Data.Delay": delays, "Data.SamplingRate": [RATE], "SourcePosition": SIX_WAYS}
    with h5py.File(path, "w") as file:
        file.attrs["DataType"] = np.bytes_(data_type)
        for name, change in {**variables, **dict(changes)}.items():
            if change is not None:
                file[name] = change(variables[name]) if callable(change) else change
        file["SourcePosition"].attrs["Type"] = position_type
    return path


CARTESIAN = [[2, 0, 0], [0, 2, 0], [-2, 0, 0], [0, -2, 0], [0, 0, 2], [0, 0, -2]]
LAYOUTS = {
    "spherical": {},
    "cartesian": {"changes": {"SourcePosition": CARTESIAN}, "position_type": "cartesian"},
    "turning listener": {
        "changes": {
            "SourcePosition": [[0, 0, 1]],
            "ListenerView": [[1, 0, 0], [0, -1, 0], [-1, 0, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]],
            "ListenerUp": [[0, 0, 1]] * 4 + [[1, 0, 0], [-1, 0, 0]],
        }
    },
    "two distances": {
        "changes": {
            "SourcePosition": np.vstack([SIX_WAYS * [1, 1, 0.2], SIX_WAYS]),
            "Data.IR": lambda far: np.vstack([far**3, far]),
            "Data.Delay": lambda far: np.vstack([far * 2, far]),
        }
    },
    "horizontal only": {
        "changes": dict.fromkeys(["SourcePosition", "Data.IR", "Data.Delay"], lambda rows: rows[:4]),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sofa_layouts(tmp_path, layout):
    head = load_head(write_sofa(tmp_path / "head.sofa", **LAYOUTS[layout]), 32_000)
    ears = impulse_response(head, LEFT)
    assert head.scale == pytest.approx(0.7071, abs=1e-3)
    assert left_ear_lag(ears, 32_000) == pytest.approx(-500e-6, abs=2e-6)
    np.testing.assert_allclose(band_db(ears, 32_000, [300, 2000, 8000]).T, [[3.01, -3.01]] * 3, atol=0.1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"data_type": "TF"}, "TF data"),
        ({"position_type": "spherical harmonics"}, "coordinate type"),
        ({"changes": {"Data.IR": None}}, "no Data.IR"),
        ({"changes": {"Data.IR": np.ones((6, 4, 32))}}, "2 ears"),
        ({"changes": {"Data.IR": np.zeros((6, 2, 32))}}, "silent"),
        ({"changes": {"Data.IR": np.full((6, 2, 32), np.nan)}}, "finite"),
        ({"changes": {"Data.SamplingRate": [0]}}, "sample rate"),
        ({"changes": {"Data.SamplingRate": [48]}}, "sample rate"),
        ({"changes": {"Data.Delay": [[0, 1e9]]}}, "delays"),
        ({"changes": {"SourcePosition": SIX_WAYS[:5]}}, "SourcePosition"),
        ({"changes": {"SourcePosition": SIX_WAYS * 0}}, "not zero"),
        ({"changes": {"ListenerView": [[0, 0, 1]]}}, "ListenerView"),
    ],
)
def test_an_unusable_sofa_file_is_named_with_its_fault(tmp_path, fault, message):
    with pytest.raises(AudioError, match=rf"bad\.sofa.*{message}"):
        load_head(write_sofa(tmp_path / "bad.sofa", **fault), RATE)


def test_missing_and_damaged_files_and_a_missing_extra(tmp_path, monkeypatch):
    path = tmp_path / "head.sofa"
    with pytest.raises(AudioError, match=r"head\.sofa.*no such file"):
        load_head(path, RATE)
    path.write_bytes(write_sofa(path).read_bytes()[:1000])
    with pytest.raises(AudioError, match=r"head\.sofa.*not a readable SOFA file"):
        load_head(path, RATE)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(AudioError, match=r"audio-ecs\[sofa\]"):
        load_head(path, RATE)
