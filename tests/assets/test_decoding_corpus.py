"""Real files, against the lengths and levels that FFmpeg found in them."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
import soxr
from kit.sounds import DELAY

from audio_ecs import OfflineOutput
from audio_ecs.assets.decoding.decode import open_reader
from audio_ecs.errors import ClipError
from audio_ecs.testing import level_db

CORPUS = Path(os.environ.get("AUDIO_ECS_CORPUS", ""))
if not (CORPUS / "manifest.tsv").is_file():
    pytest.skip("AUDIO_ECS_CORPUS doesn't name a folder of real audio files", allow_module_level=True)

with open(CORPUS / "manifest.tsv", encoding="utf-8") as manifest:
    ROWS = {row["path"]: row for row in csv.DictReader(manifest, delimiter="\t") if row["kind"] != "sofa"}

REFUSED = {
    "flac-uncommon/02 - increasing number of channels.flac": "changes channels",
    "flac-uncommon/04 - changing bitdepth.flac": "bit depth",
    "mp3-conformance/l3-he_mode.mp3": "channels or sample rate change",
    "wav-hound/pcmwaveformat-24bit-4byte-48kHz-stereo.wav": "where 24 bits lie",
}
OTHER_LEVEL = {
    "mp3-conformance/l3-si_huff.mp3",  # clipped at full scale, as its conformance data is, but not by FFmpeg
    "wav-hound/waveformatextensible-24bit-4byte-48kHz-stereo.wav",  # FFmpeg reads zeros
}


def open_or_skip(name):
    try:
        return open_reader(CORPUS / name, name)
    except ClipError as error:
        if "pip install av" in str(error):
            pytest.importorskip("av")
        raise


def decoded(name):
    reader = open_or_skip(name)
    return reader.read(0, reader.frames)


@pytest.mark.parametrize("name", sorted(ROWS.keys() - REFUSED.keys()))
def test_length_level_and_seeks(name):
    row, reader = ROWS[name], open_or_skip(name)
    samples = reader.read(0, reader.frames)
    for start in (*np.random.default_rng(0).integers(0, reader.frames, 3), reader.frames - 1, 0):
        expected = samples[start : start + 2000]
        assert np.array_equal(reader.read(int(start), len(expected)), expected)
    if not row["frames"]:
        return
    assert (reader.sample_rate, reader.channels) == (int(row["rate"]), min(int(row["channels"]), 2))
    # Decoders differ over AAC's padding, and over the odd first and last packets of conformance streams.
    has_padding = reader.format == "M4A" or (row["kind"] == "conformance" and reader.format in ("MP3", "ADPCM WAV"))
    assert reader.frames == pytest.approx(int(row["frames"]), abs=3456 if has_padding else 0)
    if int(row["channels"]) <= 2 and name not in OTHER_LEVEL:
        level = np.sqrt(np.mean(np.square(samples, dtype=np.float64)))
        assert level == pytest.approx(float(row["rms"]), rel=0.01 if has_padding else 0.002, abs=5e-6)


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_what_would_be_misread_is_refused(name, cause):
    with pytest.raises(ClipError, match=cause):
        open_reader(CORPUS / name, name)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("44100Hz-2ch-32bit-float-be", "44100Hz-2ch-32bit-float-le"),
        ("44100Hz-be-1ch-4bytes", "44100Hz-le-1ch-4bytes"),
        ("8000Hz-be-3ch-5S-24bit", "8000Hz-le-3ch-5S-24bit"),
        ("8000Hz-le-3ch-5S-36bit", "8000Hz-le-3ch-5S-64bit"),
        ("8000Hz-le-3ch-5S-45bit", "8000Hz-le-3ch-5S-64bit"),
        ("8000Hz-le-3ch-5S-53bit", "8000Hz-le-3ch-5S-64bit"),
    ],
)
def test_unusual_wavs_match_their_usual_twins(name, twin):
    assert decoded(f"wav-scipy/test-{name}.wav") == pytest.approx(decoded(f"wav-scipy/test-{twin}.wav"), abs=1e-6)


@pytest.mark.parametrize("extension", ["wav", "flac", "ogg", "opus", "m4a"])
def test_surround_mixes_down_by_its_channel_order(extension):
    # Tones of amplitude 0.3 in FL, FR, FC, LFE, BL and BR. The gains are those of ITU-R BS.775.
    gains = {300: (1, 0), 500: (0, 1), 700: (0.707, 0.707), 60: (0, 0), 1100: (0.707, 0), 1300: (0, 0.707)}
    amplitudes = np.abs(np.fft.rfft(decoded(f"exports/surround51.{extension}")[4800:14400], axis=0)) / 4800
    for frequency_hz, expected in gains.items():
        assert amplitudes[frequency_hz // 5] / 0.3 == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("name", "loop"),
    [
        ("loops/16bit-8kHz-1c-reaper-region.wav", (8000, 12001)),
        ("loops/16bit-9khz-1c-1region-reaper.wav", (4000, 8001)),
        ("loops/boss.ogg", (346557, 2614478)),
        ("loops/carrousel.ogg", (14227, 14227 + 2219224)),
        ("exports/loop_end.ogg", (10000, 54100)),
        *((f"exports/loop_length.{extension}", (10000, 54100)) for extension in ("ogg", "flac", "opus", "mp3")),
        ("exports/vorbis.ogg", None),
    ],
)
def test_loop_points(name, loop):
    assert open_or_skip(name).loop == loop


@pytest.mark.parametrize("name", sorted(name for name, row in ROWS.items() if row["kind"] == "ordinary"))
def test_ordinary_files_play_at_their_length_level_and_pitch(make_audio, name):
    reader, audio = open_or_skip(name), make_audio(assets=CORPUS)
    rate, start = reader.sample_rate, max(0, reader.frames // reader.sample_rate - 1)
    ending = reader.read(start * rate, reader.frames - start * rate) * (0.25 * reader.channels / 2) ** 0.5
    expected = soxr.resample(np.pad(ending, ((0, rate), (0, 0))), rate, 48_000, "VHQ")
    sound = audio.play(name, volume=0.5, start_offset=start)
    frames = audio.render(len(ending) / rate + 0.02)[DELAY:]
    error = (frames - expected[: len(frames)])[4800 if start else 0 :]
    assert level_db(error) < max(level_db(ending) - 25, -90) and not sound.active


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "name", ["loops/boss.ogg", "loops/carrousel.ogg", *(f"exports/loop_length.{kind}" for kind in ("flac", "mp3"))]
)
def test_tagged_loops_wrap_to_the_sample(make_audio, name, stream):
    reader = open_or_skip(name)
    (start, end), rate = reader.loop, reader.sample_rate
    audio = make_audio(OfflineOutput(rate), assets=CORPUS)
    audio.play(audio.clips.load(name, stream=stream), loop=True, volume=0.5, start_offset=(end - 10_000) / rate)
    expected = np.concatenate([reader.read(end - 9000, 9000), reader.read(start, 9000)]) / 2
    frames = audio.render(0.5)[1000 + round(audio.mixer.limiter_delay * rate) :]
    assert np.abs(frames[:18_000] - expected).max() < 1e-6
