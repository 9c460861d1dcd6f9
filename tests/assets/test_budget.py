"""Clips that were loaded only because a sound named them stay within `audio.clips.budget_bytes`."""

import os
import subprocess
import sys

import pytest
from kit.audio_files import tone, write_wav
from kit.sounds import RATE

from audio_ecs import AudioValueError, ClipError, Cue
from audio_ecs.testing import pitch_hz

CLIP_BYTES = 4 * RATE // 10


@pytest.fixture
def audio(make_audio, tmp_path):
    for number in range(12):
        write_wav(tmp_path / f"{number}.wav", tone(300 + 100 * number, 0.1, RATE), RATE)
    return make_audio(assets=tmp_path)


def play_through(audio, *numbers):
    for number in numbers:
        audio.play(f"{number}.wav")
        audio.render(0.2)
    return sorted(int(clip.name.removesuffix(".wav")) for clip in audio.clips)


def test_the_least_recently_used_go_and_play_again_when_named(audio):
    assert audio.clips.budget_bytes == 128e6
    audio.clips.budget_bytes = 3 * CLIP_BYTES
    assert play_through(audio, 0, 1, 2, 0, 3) == [0, 2, 3]
    assert audio.stats.clip_bytes == 3 * CLIP_BYTES
    audio.play("1.wav")
    assert pitch_hz(audio.render(0.09)[100:], RATE) == pytest.approx(400, abs=2)


def test_those_that_play_or_that_the_game_asked_to_keep_stay(audio):
    play_through(audio, 0, 4)
    audio.clips.load("0.wav")
    audio.clips.load("1.wav")
    audio.cues.add("cue", Cue(["2.wav"]))
    loop = audio.play("3.wav", loop=True)
    audio.clips.budget_bytes = 0
    assert play_through(audio, 5) == [0, 1, 2, 3]
    assert pitch_hz(audio.render(0.2), RATE) == pytest.approx(600, abs=1)
    loop.stop()
    assert play_through(audio, 6) == [0, 1, 2]


def test_only_a_few_streams_that_have_played_stay_open(audio, monkeypatch):
    monkeypatch.setattr("audio_ecs.assets.clip.STREAM_ABOVE_BYTES", 0)
    assert play_through(audio, *range(12)) == list(range(4, 12))
    assert len(audio.clips.feeder.streams) == 8


def test_a_bad_budget_is_refused(audio):
    with pytest.raises(AudioValueError, match="budget_bytes"):
        audio.clips.budget_bytes = -1


@pytest.mark.parametrize("typed", ["voice/line 417.ogg", "Voice/lime 417.wav", "xoice/line 417.wav"])
def test_a_misspelt_name_is_found_among_many(audio, typed):
    for number in range(1000):
        audio.clips.add(f"voice/line {number}.wav", [0.0] * 16, RATE)
    with pytest.raises(ClipError, match=r"did you mean 'voice/line 417\.wav'"):
        audio.play(typed)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")
def test_a_forked_process_loads_clips_without_its_parents_threads(audio, tmp_path):
    game = """
import os, signal, sys
from audio_ecs import AudioSystem, OfflineOutput
audio = AudioSystem(OfflineOutput())
audio.clips.load_folder(sys.argv[1])
audio.clips.unload(next(iter(audio.clips)))
if os.fork():
    sys.exit(os.wait()[1] != 0)
signal.alarm(60)
print(len(audio.clips.load_folder(sys.argv[1])))
"""
    assert subprocess.check_output([sys.executable, "-c", game, tmp_path], text=True).strip() == "12"
