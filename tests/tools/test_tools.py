"""The command line, the console, explanations and settings."""

import json
import subprocess
import sys
import time
import wave
from pathlib import Path

import esper
import numpy as np
import pytest
from kit.audio_files import tone, write_wav
from kit.live import Game, live, undisturbed
from kit.sounds import CENTRE, RATE, add_steady, emitter, gains, listener

from audio_ecs import AudioOccluder, AudioSource, MusicState, Settings, Transform
from audio_ecs.testing import level_db, pan, pitch_hz
from audio_ecs.tools.cli import main

SCENES = sorted(
    set(Path(__file__).parents[2].glob("scenes/*.json")) - {Path(__file__).parents[2] / "scenes/schema.json"}
)
pytestmark = pytest.mark.usefixtures("make_audio")


def read_wav(path):
    with wave.open(str(path)) as wav:
        return np.frombuffer(wav.readframes(-1), np.int16).reshape(-1, 2) / 32767


def write_scene(folder, **source):
    write_wav(folder / "hum.wav", tone(440, 1, RATE), RATE)
    entities = [{"name": "hum", "components": {"AudioSource": {"clip": "hum.wav", "loop": True, **source}}}]
    (folder / "scene.json").write_text(json.dumps({"version": 1, "entities": entities}))
    return str(folder / "scene.json")


@live
def test_with_no_device_the_demo_says_so_and_writes_a_file(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0 and "no audio device" in capsys.readouterr().out
    frames = read_wav(tmp_path / "audio-ecs-demo.wav")
    seconds = frames.reshape(16, RATE, 2)
    assert all(-45 < level_db(second) < -10 for second in seconds[:15])
    assert pan(seconds[1]) < -0.1 and pan(seconds[6]) > 0.1


@pytest.mark.parametrize("scene", SCENES, ids=lambda path: path.stem)
def test_the_example_scenes_check_and_render(scene, tmp_path, capsys):
    assert main(["check", str(scene)]) == 0 and "warning" not in capsys.readouterr().out
    assert main(["render", str(scene), "--seconds", "2.505", "--out", str(tmp_path / "out.wav")]) == 0
    frames = read_wav(tmp_path / "out.wav")
    assert len(frames) == 120_240 and -45 < level_db(frames) < -6


def test_check_warns(tmp_path, capsys):
    parts = {"Transform": {}, "AudioSource": {"clip": "lost.ogg", "bus": "ambeint"}, "Health": {}}
    (tmp_path / "scene.json").write_text(json.dumps({"version": 1, "entities": [{"components": parts}]}))
    assert main(["check", str(tmp_path / "scene.json")]) == 1
    said = capsys.readouterr().out
    assert all(words in said for words in ("no listener", "lost.ogg", "did you mean 'ambient'", "Health"))
    assert main(["check", str(tmp_path / "absent.json")]) == 1 and "absent.json" in capsys.readouterr().err


def test_check_warns_of_what_would_go_unheard(tmp_path, capsys):
    entities = [
        {"components": {"Transform": {}, "AudioListener": {}}},
        {"components": {"Transform": {"position": [400, 300]}, "AudioSource": {"clip": "beep", "cone_outer": 90}}},
        {"components": {"AudioOccluder": {"half_extents": [1, 1, 1], "transmission": 0}}},
    ]
    (tmp_path / "scene.json").write_text(json.dumps({"version": 1, "entities": entities}))
    assert main(["check", str(tmp_path / "scene.json")]) == 0
    said = capsys.readouterr().out
    assert all(words in said for words in ("in pixels", "cone_outer", "without a Transform"))


@live
def test_play_and_devices(server, tmp_path):
    server.start()
    recorder = server.record()
    assert main(["devices"]) == 0
    assert main(["play", str(write_wav(tmp_path / "a.wav", tone(700, 0.6, 22_050), 22_050))]) == 0
    recorder.listen(0.2)
    frames = recorder.frames()
    heard = frames[np.abs(frames[:, 0]) > 0.01]
    undisturbed(0.55 < len(heard) / RATE < 0.62, "the length is wrong")
    assert level_db(heard) == pytest.approx(-12, abs=0.3)


@live
def test_play_watches_a_scene(server, tmp_path):
    def hear(frequency_hz):
        deadline = time.monotonic() + 20
        while abs(pitch_hz(recorder.listen(0.2)) - frequency_hz) > 5:
            assert time.monotonic() < deadline and player.poll() is None

    server.start()
    command = [sys.executable, "-m", "audio_ecs", "play", "--watch", write_scene(tmp_path)]
    recorder = server.record()
    with subprocess.Popen(command) as player:
        try:
            hear(440)
            (tmp_path / "scene.json").write_text("{")
            time.sleep(0.5)
            write_scene(tmp_path, pitch=2)
            hear(880)
            write_wav(tmp_path / "hum.wav", tone(300, 1, RATE), RATE)
            hear(600)
        finally:
            player.kill()


def test_explain_gives_the_factors_that_are_heard(audio):
    add_steady(audio)
    listener()
    entity, _ = emitter((4, 0, 0), volume=0.8, cone_inner=10, cone_outer=20, cone_outer_volume=0.5, bus="ambient")
    audio.mixer.bus("ambient").volume, audio.mixer.bus("master").user_volume = 0.5, 0.9
    heard, explanation = gains(audio)[1], audio.explain(entity)
    expected = {
        "source": 0.8,
        "fade": 1,
        "distance": 0.25,
        "cone": 0.5,
        "occlusion": 1,
        "bus ambient": 0.5,
        "master": 0.9,
    }
    assert explanation.gains == pytest.approx(expected) and explanation.gain == pytest.approx(heard)
    assert explanation.audible and explanation.state == "real" and "-26.9 dB" in str(explanation)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (lambda audio, source: esper.delete_entity(1), "no listener"),
        (lambda audio, source: setattr(source, "max_distance", 2), "out of range"),
        (lambda audio, source: audio.play("steady", priority=255, volume=1e-4), "stolen"),
        (lambda audio, source: setattr(audio.mixer.bus("master"), "muted", True), "'master' is muted"),
        (lambda audio, source: setattr(audio.mixer.bus("ui"), "solo", True), "not soloed"),
        (lambda audio, source: setattr(audio.mixer.bus("sfx"), "user_volume", 0), "user_volume at 0"),
        (lambda audio, source: setattr(source, "paused", True), "paused"),
        (lambda audio, source: audio.pause(), "audio.pause()"),
        (lambda audio, source: setattr(source, "clip", "lost.wav"), "failed to load"),
        (lambda audio, source: setattr(source, "playing", False), "not playing"),
        (lambda audio, source: setattr(source, "volume", -1), "volume is 0"),
        (lambda audio, source: setattr(source, "delay", 9) or audio.sound(2).restart(), "delayed"),
        (
            lambda audio, source: esper.create_entity(Transform((2, 0, 0)), AudioOccluder((1, 1, 1), transmission=0)),
            "1 wall",
        ),
        (lambda audio, source: esper.remove_component(2, AudioSource), "no AudioSource"),
        (lambda audio, source: esper.delete_entity(2), "no such entity"),
    ],
)
def test_explain_names_the_cause_of_silence(make_audio, cause, words):
    audio = make_audio(max_voices=1)
    add_steady(audio)
    listener()
    entity, source = emitter((4, 0, 0))
    assert "next tick" in audio.explain(entity).reason
    audio.render(0.1)
    cause(audio, source)
    esper.process(0.01)
    assert gains(audio, 0.8).max() < 1e-3 and words in str(audio.explain(entity))


def test_explain_covers_music(audio):
    entity = esper.create_entity(state := MusicState("lost.ogg"))
    audio.render(0.1)
    assert "lost.ogg" in audio.explain(entity).reason
    state.track = "sine"
    audio.render(1)
    assert audio.explain(entity).gains["fade"] == pytest.approx(CENTRE, abs=0.001)


@live
def test_explain_knows_of_loading_and_of_no_device(server, tmp_path):
    game = Game(assets=tmp_path)
    write_wav(tmp_path / "long.wav", tone(440, 60, 44_100), 44_100)
    entity = esper.create_entity(AudioSource("long.wav", spatial=False))
    assert "still loading" in game.audio.explain(entity).reason
    game.run_until(lambda: "no device" in game.audio.explain(entity).reason)


def test_the_console_drives_the_sound(audio):
    add_steady(audio, "a b\\c", seconds=5)
    listener()
    number = audio.console('audio_play "a b\\c" 2 0 0').split()[-1]
    for line, expected in [
        ("audio_info", [0, 0.5]),
        ("audio_master 0.5", [0, 0.25]),
        ("AUDIO_SFX 2", [0, 0.5]),
        ("audio_listener_position 6 0 0", [0.25, 0]),
        ("audio_listener_orientation 0 0 1", [0, 0.25]),
        ("audio_distance_scale 0.5", [0, 0.5]),
        ("audio_3d off", [CENTRE, CENTRE]),
        ("audio_reset", [0, 0.25]),
        (f"audio_stop {number}", [0, 0]),
        ("audio_play 'x", [0, 0]),
        ('audio_play "a b\\c"', [CENTRE, CENTRE]),
        ("audio_stop_all", [0, 0]),
    ]:
        assert audio.console(line)
        assert gains(audio) == pytest.approx(expected, abs=1e-3), line


def test_the_console_reports(audio):
    listener((1, 2, 3))
    audio.console("audio_play beep")
    for line, words in [
        ("audio_list", "'beep'"),
        ("audio_sources", "beep on sfx, real"),
        ("audio_explain 1", "heard"),
        ("audio_info", "1 real of 256"),
        ("audio_music -3", "music volume 0"),
        ("audio_doppler 2", "doppler_scale 2"),
        ("audio_listener_position", "1 2 3"),
        ("audio_reopen", "offline"),
        ("", "audio_stop_all"),
        ("audio_mastr 1", "did you mean 'audio_master'"),
        ("audio_master loud", "not a number"),
        ("audio_master nan", "not a number"),
        ("audio_master 1 2", "usage: audio_master [volume]"),
        ("audio_stop 99", "audio_sources"),
        ("audio_play lost.wav", "lost.wav"),
        ("audio_play \0", "usage"),
        ("audio_play beep 1", "2 or 3 numbers"),
        ('audio_play "beep', "not closed"),
    ]:
        assert words in audio.console(line), line


def test_settings_apply_reset_and_report(audio):
    add_steady(audio)
    listener()
    emitter((2, 0, 0))
    audio.on_settings_change((changes := []).append)
    audio.settings = Settings(mono=True, distance_scale=2)
    audio.mixer.bus("sfx").user_volume = 0.5
    assert gains(audio) == pytest.approx([0.0625, 0.0625]) and changes == ["mono", "distance_scale", "sfx.user_volume"]
    audio.reset_settings()
    assert gains(audio) == pytest.approx([0, 0.5], abs=1e-6) and sorted(changes[3:]) == sorted(changes[:3])
