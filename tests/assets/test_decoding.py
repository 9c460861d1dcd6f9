"""Decoding, on generated files. test_decoding_corpus.py has the real ones."""

import struct
import sys
import tracemalloc
import wave

import numpy as np
import pytest
from kit.audio_files import WAV_SAMPLE_FORMATS, encode, riff_chunk, tone, wav_bytes, write_mp3, write_ogg, write_wav

from audio_ecs.assets.decoding.decode import open_reader
from audio_ecs.errors import AudioValueError, ClipError

RATE = 48_000
LOSSLESS = {"wav": ("wav", "pcm_s16le"), "aiff": ("aiff", "pcm_s24be"), "flac": ("flac", "flac")}
NEEDS_PYAV = {"Opus": ("ogg", "libopus"), "M4A": ("ipod", "aac"), "WebM": ("webm", "libopus")}
FORMATS = [*LOSSLESS, "ogg", "mp3", *NEEDS_PYAV]


def sweep(seconds):
    """No part of it is like another, so a misplaced frame shows."""
    times = np.arange(round(seconds * RATE))[:, None] / RATE
    return 0.4 * np.sin(2 * np.pi * (400 * times + 100 * times**2)) * (1, 0.5)


SOURCE = sweep(7.013)


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    """The path of `SOURCE` in a format, under a name that gives no hint of it and that isn't ASCII."""
    folder = tmp_path_factory.mktemp("sounds") / "効果音 é"
    folder.mkdir()

    def path_of(name):
        path = folder / f"爆発{FORMATS.index(name)}.bin"
        if path.exists():
            return path
        if name in ("ogg", "mp3"):
            return {"ogg": write_ogg, "mp3": write_mp3}[name](path, SOURCE, RATE)
        return encode(path, SOURCE, RATE, *(LOSSLESS | NEEDS_PYAV)[name], bit_rate=96_000)

    return path_of


def decoded(source):
    reader = open_reader(source, "the clip")
    return reader.read(0, reader.frames)


def assert_seeks_agree(source, tolerance=0.0):
    reader, whole = open_reader(source, "the clip"), decoded(source)
    for start in (*np.random.default_rng(1).integers(0, len(whole), 12).tolist(), len(whole) - 1, 1, 0):
        expected = whole[start : start + 1500]
        assert np.abs(reader.read(start, len(expected)) - expected).max() <= tolerance


def with_granules(ogg, change):
    """The Ogg file with `change(page number, granule)` applied to its pages of audio."""
    content, offset, number = bytearray(ogg), 0, 0
    while offset < len(content):
        table = content[offset + 27 : offset + 27 + content[offset + 26]]
        end = offset + 27 + len(table) + sum(table)
        if (granule := struct.unpack_from("<q", content, offset + 6)[0]) > 0:
            struct.pack_into("<q", content, offset + 6, change(number, granule))
            content[offset + 22 : offset + 26], checksum = bytes(4), 0
            for byte in content[offset:end]:
                checksum ^= byte << 24
                for _ in range(8):
                    checksum = checksum << 1 ^ (0x104C11DB7 if checksum >> 31 else 0)
            struct.pack_into("<I", content, offset + 22, checksum)
            number += 1
        offset = end
    return bytes(content)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_back_what_was_encoded(encoded, name):
    reader = open_reader(encoded(name), "the clip")
    samples = reader.read(0, reader.frames)
    assert (reader.sample_rate, reader.channels, reader.loop) == (RATE, 2, None)
    assert samples.dtype == np.float32 and samples.flags.c_contiguous
    assert reader.frames == pytest.approx(len(SOURCE), abs=1024 if name == "M4A" else 0)
    sides = 1 if name == "ogg" else 2  # see `write_ogg`
    error = (samples[:-2048] - SOURCE[: len(samples) - 2048])[:, :sides].std()
    assert error < (2e-5 if name in LOSSLESS else 0.015)  # being one frame out gives 0.03
    assert np.array_equal(decoded(encoded(name).read_bytes()), samples)


@pytest.mark.parametrize("name", FORMATS)
def test_streaming_and_seeking_equal_the_whole(encoded, name):
    reader = open_reader(encoded(name), "the clip")
    pieces = [reader.read(start, min(30_011, reader.frames - start)) for start in range(0, reader.frames, 30_011)]
    assert np.array_equal(np.concatenate(pieces), decoded(encoded(name)))
    assert_seeks_agree(encoded(name), tolerance=1e-5 if name in ("Opus", "WebM") else 0)


@pytest.mark.parametrize("sample_format", WAV_SAMPLE_FORMATS)
@pytest.mark.parametrize(("rate", "channel_mask"), [(8000, None), (44_100, 4), (96_000, None)])
def test_every_kind_of_wav_has_the_same_level_and_pitch(sample_format, rate, channel_mask):
    samples = tone(440, 0.1, rate)
    reader = open_reader(wav_bytes(samples, rate, sample_format, channel_mask=channel_mask), "the clip")
    assert (reader.sample_rate, reader.channels, reader.frames) == (rate, 1, len(samples))
    half_step = 2.0 ** -min(int(sample_format[1:]), 24)
    assert np.abs(reader.read(0, reader.frames)[:, 0] - samples).max() <= half_step


def test_24_bit_extremes_from_the_wave_module(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 3, RATE, 0, "NONE", ""))
        file.writeframes(bytes.fromhex("000080 ffff7f 000000 ffffff"))
    assert decoded(tmp_path / "a.wav")[:, 0].tolist() == [-1, 1 - 2**-23, 0, -(2**-23)]


@pytest.mark.parametrize("codec", ["adpcm_ms", "adpcm_ima_wav", "pcm_mulaw"])
def test_compressed_wavs(tmp_path, codec):
    path = encode(tmp_path / "a.wav", SOURCE[:RATE], RATE, "wav", codec)
    assert (decoded(path)[:RATE] - SOURCE[:RATE]).std() < 0.01
    assert_seeks_agree(path)


@pytest.mark.parametrize(
    ("mask", "gains"),
    [
        (None, [(1, 0), (0, 1), (0.7071, 0), (0, 0.7071)]),
        (0x00F, [(1, 0), (0, 1), (0.7071, 0.7071), (0, 0)]),
        (0x107, [(1, 0), (0, 1), (0.7071, 0.7071), (0.5, 0.5)]),
    ],
)
def test_four_channels_mix_down_by_their_mask(mask, gains):
    assert decoded(wav_bytes(np.eye(4), RATE, "f32", channel_mask=mask)) == pytest.approx(np.array(gains), abs=1e-4)


@pytest.mark.parametrize("claimed", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_plays(claimed):
    content = bytearray(wav_bytes(SOURCE[:1000], RATE))
    content[4:8] = content[40:44] = struct.pack("<I", claimed)
    assert decoded(bytes(content)) == pytest.approx(SOURCE[:1000], abs=2e-5)


def test_a_flac_with_no_stated_length_is_measured(encoded):
    content = bytearray(encoded("flac").read_bytes())
    content[22:26] = bytes(4)
    assert np.array_equal(decoded(bytes(content)), decoded(encoded("flac")))
    assert_seeks_agree(bytes(content))


def test_mp3s_that_were_joined_cut_or_padded(encoded):
    content, whole = encoded("mp3").read_bytes(), decoded(encoded("mp3"))
    assert len(decoded(content * 2)) == pytest.approx(2 * len(SOURCE), abs=4 * 1152)
    assert np.array_equal(decoded(content + bytes(300)), whole)
    assert len(decoded(content[len(content) // 2 :])) < 0.7 * len(whole)
    assert_seeks_agree(content * 2)
    assert_seeks_agree(content[len(content) // 2 :])


@pytest.mark.parametrize(
    ("change", "dropped"),
    [
        (lambda page, granule: granule + 1_000_000, 0),  # recorded from the middle of a broadcast
        (lambda page, granule: granule - 700, 700),  # cut with no re-encoding
        (lambda page, granule: granule + 448 * (page in (2, 4)), 0),  # as FFmpeg sometimes writes them
    ],
)
def test_vorbis_with_shifted_granules(encoded, change, dropped):
    content = with_granules(encoded("ogg").read_bytes(), change)
    assert np.array_equal(decoded(content), decoded(encoded("ogg"))[dropped:])
    assert_seeks_agree(content)


@pytest.mark.parametrize(("written", "loop"), [((10, 90), (10, 90)), ((10, 500), (10, 100)), ((90, 10), None)])
def test_sampler_loops(written, loop):
    assert open_reader(wav_bytes(SOURCE[:100], RATE, loop=written), "the clip").loop == loop


@pytest.mark.parametrize(
    ("tags", "loop"),
    [
        ({"LOOPSTART": 100, "LOOPLENGTH": 300}, (100, 400)),
        ({"LOOP_START": 100, "loop_end": 300}, (100, 300)),
        ({"LOOPSTART": 100}, (100, 4800)),
        ({"LOOPSTART": 100, "LOOPLENGTH": 0}, (100, 4800)),
        ({"LOOPSTART": 100, "LOOPLENGTH": 10**30}, (100, 4800)),
        ({"LOOPEND": 300}, (0, 300)),
        ({"LOOPSTART": 4800}, None),
        ({"LOOPSTART": -5}, None),
        ({"LOOPSTART": 100, "LOOPLENGTH": -50}, None),
        ({"LOOPSTART": "soon", "LOOPEND": 300}, None),
    ],
)
@pytest.mark.parametrize("write", [write_ogg, write_mp3])
def test_tagged_loops(tmp_path, write, tags, loop):
    assert open_reader(write(tmp_path / "a", SOURCE[:4800], RATE, tags=tags), "the clip").loop == loop


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not audio"),
        (np.random.default_rng(0).bytes(200_000), "not audio"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"MThd\0\0\0\6", "MIDI"),
        (wav_bytes(np.zeros(0), RATE), "no audio"),
        (wav_bytes(np.zeros(0), RATE) + riff_chunk(b"LIST", b"INFO"), "no audio"),
        (wav_bytes(np.zeros(9), 0), "0 Hz"),
        (wav_bytes(np.full(99, np.nan), RATE, "f32"), "NaN"),
        (wav_bytes([0, -np.inf], RATE, "f32"), "infinite"),
        (wav_bytes([0, 1e300], RATE, "f64"), "large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_with_the_cause(content, cause):
    with pytest.raises(ClipError, match=f"the clip.*{cause}"):
        decoded(content)


@pytest.mark.parametrize(("name", "cause"), [("gone.wav", "no such file"), ("", "not a file"), ("a\0", "opened")])
def test_bad_paths_are_named_with_the_cause(tmp_path, name, cause):
    with pytest.raises(ClipError, match=f"the clip.*{cause}"):
        decoded(tmp_path / name)


@pytest.mark.parametrize("name", FORMATS)
def test_truncation_is_reported_on_opening(encoded, name):
    content = encoded(name).read_bytes()
    for size in (3, 20, 100, len(content) // 2, len(content) - 40):
        with pytest.raises(ClipError, match=r"the clip.*truncated"):
            open_reader(content[:size], "the clip")


@pytest.mark.parametrize("name", [*NEEDS_PYAV, "wav", "aiff", "flac", "ogg", "mp3"])
def test_without_pyav(encoded, monkeypatch, name):
    path = encoded(name)
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "audio_ecs.assets.decoding.pyav", raising=False)
    if name in NEEDS_PYAV:
        with pytest.raises(ClipError, match=f"the clip.*{name}.*pip install av"):
            decoded(path)
    else:
        assert len(decoded(path)) == len(SOURCE)


@pytest.mark.parametrize("name", ["wav", "flac"])
def test_a_long_lossless_file_stays_on_disk_and_may_shrink_there(tmp_path, name):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (10 * RATE, 2))
    path = encode(tmp_path / "爆発", noise, RATE, *LOSSLESS[name])
    tracemalloc.start()
    reader = open_reader(path, "the clip")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10
    assert reader.read(400_000, 99) == pytest.approx(noise[400_000:400_099], abs=2e-5)
    path.write_bytes(b"overwritten")
    with pytest.raises(ClipError, match=r"the clip.*truncated"):
        reader.read(200_000, 30_000)


@pytest.mark.parametrize("name", ["ogg", "mp3", "Opus"])
def test_a_lossy_file_plays_on_after_it_is_overwritten(tmp_path, encoded, name):
    (path := tmp_path / "a").write_bytes(encoded(name).read_bytes())
    reader = open_reader(path, "the clip")
    path.write_bytes(b"overwritten")
    assert np.array_equal(reader.read(150_000, 999), decoded(encoded(name))[150_000:150_999])


def test_reads_outside_the_audio_or_after_closing_raise(tmp_path):
    reader = open_reader(write_wav(tmp_path / "a.wav", SOURCE[:100], RATE), "the clip")
    assert reader.read(100, 0).shape == (0, 2)
    for start, count in ((-1, 5), (99, 2), (5, -1)):
        with pytest.raises(AudioValueError):
            reader.read(start, count)
    reader.close()
    reader.close()
    with pytest.raises(ClipError, match="closed"):
        reader.read(0, 1)
