"""Where systems and devices differ from a Linux desktop with stereo speakers."""

import ctypes
import gc
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path, PureWindowsPath

import esper
import miniaudio
import numpy as np
import pytest
from kit import pulse
from kit.audio_files import tone, write_flac, write_mp3, write_ogg, write_wav
from kit.live import Game, expect_unbroken, live, undisturbed
from kit.sounds import RATE, reasons

import audio_ecs as a
from audio_ecs.assets.decoding import encoded
from audio_ecs.mixer.lock import copy_between_blocks, new_mixer_lock
from audio_ecs.output import device
from audio_ecs.testing import level_db, pitch_hz, tone_error_db

KEEPS_THE_ERROR = """
import gc, sys
import audio_ecs as a

def try_to_load(audio):
    try:
        audio.clips.load(sys.argv[1])
    except a.ClipError as error:
        kept = error  # a cycle, through its traceback
        return "refused"

with a.AudioSystem(a.OfflineOutput()) as audio:
    for _ in range(5):
        print(try_to_load(audio))
        gc.collect()
"""
DAMAGE = {
    write_ogg: lambda content: content.replace(b"\x05vorbis", b"\x05broken"),
    write_flac: lambda content: content[: len(content) // 2],
    write_mp3: lambda content: content[: len(content) // 2],
}


@pytest.mark.parametrize("write", DAMAGE)
def test_a_game_that_keeps_a_decoders_error_survives_collection(tmp_path, write):
    write(path := tmp_path / "damaged", np.column_stack([tone(440, 2, RATE)] * 2), RATE)
    path.write_bytes(DAMAGE[write](path.read_bytes()))
    game = subprocess.run([sys.executable, "-c", KEEPS_THE_ERROR, path], capture_output=True, text=True)
    assert (game.returncode, game.stdout.split()) == (0, ["refused"] * 5), game.stderr


def test_a_write_naps_until_the_gate_is_free():
    mixer_lock, target, source = new_mixer_lock(), np.zeros(1, np.float32), np.ones(1, np.float32)
    without_the_gil = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(copy_between_blocks.address)
    arguments = ctypes.addressof(mixer_lock), target.ctypes.data, source.ctypes.data, 4
    mixer_lock.held[0] = 1
    (writer := threading.Thread(target=without_the_gil, args=arguments, daemon=True)).start()
    time.sleep(0.1)
    assert target[0] == 0
    mixer_lock.held[0] = 0
    writer.join(30)
    assert (target[0], mixer_lock.held[0]) == (1, 0)


# Devices


@live
def test_stereo_stays_on_the_front_pair_of_a_surround_device(server):
    """PulseAudio takes stereo as it is. Through ALSA, the device can insist on six channels, as Windows' do."""
    speakers = (*pulse.STEREO, "front-center", "lfe", "rear-left", "rear-right")
    server.start().add_sink("cinema", speakers=speakers)
    channels = " ".join(f"bindings.{index} {{ slave all channel {index} }}" for index in range(6))
    slave = 'slaves.all { pcm { type plug slave.pcm { type pulse device "cinema" } } channels 6 }'
    (server.folder / "alsa.conf").write_text(f"pcm.default {{ type multi {slave} {channels} }}")
    device.BACKENDS = [miniaudio.lib.ma_backend_alsa]
    recorder, game = server.record("cinema", speakers=speakers), Game()
    game.audio.clips.add("steady", np.full((RATE, 2), (0.5, 0.25)), RATE)
    game.audio.play("steady", loop=True)
    game.run(0.4)
    levels = recorder.listen(0.1).max(axis=0).tolist()
    assert levels == pytest.approx([0.5, 0.25, 0, 0, 0, 0], abs=1e-4), game.status


def expect_pure_tone(recorder, frequency_hz):
    frames = recorder.listen(0.3)
    error_db = tone_error_db(frames, frequency_hz, recorder.rate)
    undisturbed(error_db < -75, f"the tone's error is {error_db:.0f} dB")
    assert pitch_hz(frames, recorder.rate) == pytest.approx(frequency_hz, abs=0.05)
    assert level_db(frames) == pytest.approx(-9.03, abs=0.05)


def play_tone(game, frequency_hz):
    game.audio.clips.add("tone", np.column_stack([tone(frequency_hz, 1, RATE)] * 2), RATE)
    sound = game.audio.play("tone", loop=True)
    game.run(0.4)
    return sound


@live
@pytest.mark.parametrize("rate", [16_000, 192_000])
def test_a_first_device_at_an_odd_rate_doesnt_set_the_mixers(server, rate):
    server.start(rate).add_sink("hifi", RATE)
    recorder, game = server.record(), Game("speakers")
    assert game.audio.output.sample_rate == 48_000
    sound = play_tone(game, 3000)
    expect_pure_tone(recorder, 3000)
    sound.stop()
    game.audio.settings.device = "hifi"
    game.audio.wait_until_ready()
    play_tone(game, 15_000)
    expect_pure_tone(server.record("hifi", RATE), 15_000)


@live
def test_a_new_default_at_another_rate_is_opened_at_that_rate(server):
    server.start().add_sink("headphones", 44_100)
    server.control("set-default-sink", "speakers")
    recorder, game = server.record("headphones", 44_100), Game()
    play_tone(game, 10_000)
    server.control("set-default-sink", "headphones")
    game.run_until(lambda: game.audio.output.connection.device.sample_rate == 44_100)
    game.run(0.4)
    expect_pure_tone(recorder, 10_000)
    assert game.changes == [(a.DeviceState.PLAYING, "headphones")]


@live
def test_a_new_default_at_the_same_rate_plays_on_unbroken(server):
    server.start().add_sink("headphones")
    server.control("set-default-sink", "speakers")
    recorder, game = server.record("headphones"), Game()
    first = game.audio.output.connection
    game.play_counter()
    server.control("set-default-sink", "headphones")
    game.run_until(lambda: first.was_rerouted)
    game.run_until(lambda: not first.was_rerouted)
    expect_unbroken(recorder.listen(0.5))
    assert game.audio.output.connection is first and game.status.reason is None


# Names


@pytest.fixture
def assets(tmp_path):
    (tmp_path / "sfx").mkdir()
    for name, hz in (("low", 300), ("high", 900)):
        write_wav(tmp_path / f"sfx/{name}.wav", tone(hz, 2, RATE, 0.1), RATE)
    return tmp_path


def test_every_spelling_of_a_path_names_one_clip(make_audio, assets):
    audio = make_audio(assets=assets)
    spellings = "sfx/low.wav", "sfx\\low.wav", Path("sfx", "low.wav"), PureWindowsPath("sfx/low.wav")
    clip = audio.clips.load(spellings[-1])
    for name in spellings:
        assert audio.clips.load(name) is audio.clips[name] is clip
        assert audio.play(name).source.clip == clip.name == "sfx/low.wav"
    assert audio.clips.load_folder(PureWindowsPath("./sfx"))[1] is clip and len(audio.clips) == 2
    audio.clips.unload("sfx\\low.wav")
    assert reasons(audio) == [a.EndReason.UNLOADED] * 4


def test_cues_and_pieces_may_have_backslashes_in_their_names(make_audio, assets):
    audio = make_audio(assets=assets)
    cue = audio.cues.add("ui\\click", a.Cue(["sfx\\high.wav"]))
    audio.music.add("act\\one", a.Track("sfx\\low.wav"))
    assert audio.cues["ui\\click"] is cue and 5 not in audio.cues
    sound = audio.play("ui\\click")
    assert pitch_hz(audio.render(0.3), RATE) == pytest.approx(900, abs=1)
    sound.stop()
    esper.create_entity(a.MusicState("act\\one", crossfade=0))
    assert pitch_hz(audio.render(0.5)[-RATE // 4 :], RATE) == pytest.approx(300, abs=1)
    del audio.cues["ui\\click"]
    audio.music.remove("act\\one")
    assert not audio.cues and not audio.music.pieces


def test_a_game_saved_with_backslashes_resumes_as_one_saved_without(make_audio, assets):
    audio = make_audio(assets=assets)
    audio.clips.load("sfx/low.wav", loop_start=0.1, loop_end=0.2)
    audio.cues.add("ui/click", a.Cue(["sfx/high.wav", "sfx/low.wav"], order="sequence", max_instances=1))
    audio.music.add("act/one", a.Track("sfx/high.wav", bpm=30))
    audio.music.add("act/all", a.Playlist(["act/one", "sfx/low.wav"]))
    esper.create_entity(a.AudioSource("sfx/low.wav", loop=True))
    esper.create_entity(music := a.MusicState("act/all"))
    audio.play("ui/click")
    audio.play(["ui/click", "sfx/high.wav"])
    audio.render(0.5)
    music.sync, music.track = "bar", "sfx/low.wav"
    audio.render(0.1)
    text = json.dumps(a.scene_to_data(audio))

    def resumed(text):
        esper.clear_database()
        with make_audio(assets=assets) as game:
            a.scene_from_data(json.loads(text), game)
            game.play("ui/click")
            return game.render(3), a.scene_to_data(game)

    audio.close()
    (frames, state), (expected_frames, expected_state) = resumed(text.replace("/", "\\\\")), resumed(text)
    assert level_db(frames) > -30 and np.array_equal(frames, expected_frames) and state == expected_state


def test_the_command_line_prints_any_name_in_any_encoding(tmp_path):
    write_wav(tmp_path / "音.wav", tone(440, 0.1, RATE), RATE)
    scene = {"version": 1, "entities": [{"components": {"AudioSource": {"clip": "音.wav"}}}]}
    (path := tmp_path / "音.json").write_text(json.dumps(scene))
    command = [sys.executable, "-m", "audio_ecs", "check", path]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert result.returncode == 0 and rb"\u97f3.json" in result.stdout, result.stderr


# Open files


@pytest.mark.parametrize(("refusals", "is_saved"), [(3, True), (99, False)])
def test_saving_waits_for_a_file_that_another_program_has_open(audio, tmp_path, monkeypatch, refusals, is_saved):
    (path := tmp_path / "save.json").write_text("the last save")
    remaining, replace = iter(range(refusals)), Path.replace

    def refuse_at_first(draft, target):
        if next(remaining, None) is not None:
            raise PermissionError(13, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", refuse_at_first)
    if is_saved:
        a.save_scene(path, audio)
        assert json.loads(path.read_text())["version"] >= 1
    else:
        with pytest.raises(a.SceneError, match=r"save\.json: Access is denied"):
            a.save_scene(path, audio)
        assert path.read_text() == "the last save"
    assert list(tmp_path.iterdir()) == [path]


def is_open(path):
    if sys.platform == "win32":
        try:
            path.rename(path.with_name("moved")).rename(path)
        except PermissionError:
            return True
        return False

    def is_its(descriptor):
        try:
            return os.path.samestat(os.fstat(descriptor), path.stat())
        except OSError:
            return False

    return any(map(is_its, range(1024)))


@pytest.fixture(params=[write_wav, write_flac])
def track(request, tmp_path):
    """Long enough to stay on disk."""
    request.param(path := tmp_path / "track", np.random.default_rng(0).uniform(-0.3, 0.3, (10 * RATE, 2)), RATE)
    gc.disable()  # a collection would close the file too, but who knows when
    yield path
    gc.enable()


@pytest.mark.parametrize("finish", [lambda audio, clip: audio.clips.unload(clip), lambda audio, _: audio.close()])
def test_unloading_or_closing_closes_a_streams_file(audio, track, finish):
    clip = audio.clips.load(track, stream=True)
    sounds = [audio.play(clip), audio.play([clip] * 5)]
    audio.render(0.1)
    assert all(sound.playing for sound in sounds) and is_open(track) != encoded.OPEN_FILES_ARE_LOCKED
    finish(audio, clip)
    assert not is_open(track)


def test_where_open_files_are_locked_a_stream_plays_without_holding_its_file(make_audio, track, monkeypatch):
    monkeypatch.setattr(encoded, "OPEN_FILES_ARE_LOCKED", True)
    renders = []
    for stream in (False, True):
        audio = make_audio()
        audio.play(audio.clips.load(track, stream=stream), loop=True)
        renders.append(audio.render(11))
        assert not is_open(track)
    assert level_db(renders[0]) > -20 and np.array_equal(*renders)


def test_a_stream_whose_file_is_replaced_meanwhile_ends_with_the_reason(audio, track, monkeypatch, caplog):
    monkeypatch.setattr(encoded, "OPEN_FILES_ARE_LOCKED", True)
    sound = audio.play(audio.clips.load(track, stream=True))
    write_wav(track, tone(440, 11, RATE), RATE)
    audio.render(5)
    assert not sound.playing and "changed while it was being streamed" in caplog.text
