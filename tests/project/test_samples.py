"""Each short sample sounds as its first line says."""

import os
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import esper
import numpy as np
import pytest
from kit import pulse

import audio_ecs
from audio_ecs.testing import clicks, level_db, onsets, pan, pitch_hz

RATE = 48_000
SAMPLES = Path(__file__).parents[2] / "samples"
PATIENCE_SECONDS = 60

needs_server = pytest.mark.skipif(not pulse.AVAILABLE, reason=pulse.WHY_UNAVAILABLE)
needs_display = pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")


def needs(*modules):
    missing = [module for module in modules if not find_spec(module)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def environment(**more):
    path = os.pathsep.join(filter(None, [str(SAMPLES.parent), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, **more}


def python(*arguments, cwd=None, **variables):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment(**variables), **options)


@contextmanager
def private_display():
    """Gives the name of an X display that nobody else uses."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "960x640x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb didn't start"
            yield f":{number}"
        finally:
            server.terminate()


def between(frames, start, end):
    return frames[round(start * RATE) : round(end * RATE)]


def band(frames, low_hz, high_hz):
    """The frames with all other frequencies taken out, under a window that keeps those from leaking in."""
    spectrum = np.fft.rfft(frames * np.hanning(len(frames))[:, None], axis=0)
    hz = np.fft.rfftfreq(len(frames), 1 / RATE)
    spectrum[(hz < low_hz) | (hz > high_hz)] = 0
    return np.fft.irfft(spectrum, len(frames), axis=0)


def band_db(frames, low_hz, high_hz):
    return level_db(band(frames, low_hz, high_hz))


@pytest.fixture
def hear(make_audio, monkeypatch):
    """Runs a sample offline, where the clock counts mixed frames and sleeping mixes them."""

    def run(name):
        systems, slept = [], 0.0

        def offline_system(**options):
            systems.append(make_audio(**options))
            esper.remove_processor(type(systems[0]))  # the sample adds it, if it has a loop
            return systems[0]

        def sleep(seconds):
            nonlocal slept
            slept += seconds
            while (behind := slept - systems[0].time) > 1e-3:
                systems[0].update(min(behind, 1 / 60))

        with monkeypatch.context() as patch:
            patch.setattr(audio_ecs, "AudioSystem", offline_system)
            patch.setitem(sys.modules, "time", clock := type(time)("time"))
            vars(clock).update(vars(time), sleep=sleep, perf_counter=lambda: slept)
            runpy.run_path(str(SAMPLES / name), run_name="__main__")
        return systems[0].output.take()

    return run


def record(name, **variables):
    with pulse.PulseServer() as server:
        recorder = server.start().record()
        result = python(SAMPLES / name, **variables)
        if "NoSuchConfigException" in result.stderr or 'Library "GL' in result.stderr:
            pytest.skip("needs OpenGL")
        assert result.returncode == 0, result.stderr
        return recorder.frames()


@needs_server
def test_play_a_sound():
    left, right = record("play_a_sound.py").T
    pickup, explosion = left[onsets(left)[0] :], right[onsets(right)[0] :]
    assert len(pickup) > len(explosion)
    assert pitch_hz(between(pickup, 0, 0.4)) > 900
    assert pitch_hz(between(explosion, 0, 0.4)) < 300


@needs_server
def test_a_sample_runs_silent_with_no_device():
    with pulse.PulseServer():
        result = python(SAMPLES / "why_is_it_silent.py")
    assert result.returncode == 0, result.stderr
    assert "there is no device" in result.stdout


def test_pan_in_2d(hear):
    parts = np.array_split(hear("pan_in_2d.py"), 7)
    pans, levels = [pan(part) for part in parts], [level_db(part) for part in parts]
    assert pans == sorted(pans) and pans[0] < -0.7 and pans[-1] > 0.7
    assert levels[3] > max(levels[0], levels[-1]) + 3


def test_fly_by_in_3d(hear):
    frames = hear("fly_by_in_3d.py")
    coming, passing, going = between(frames, 0.3, 0.6), between(frames, 1.4, 1.6), between(frames, 2.6, 2.9)
    assert pitch_hz(coming) == pytest.approx(440 * 343 / (343 - 20), rel=0.003)
    assert pitch_hz(going) == pytest.approx(440 * 343 / (343 + 20), rel=0.003)
    assert level_db(passing) > level_db(coming) + 12
    assert pan(passing) > 0.1


def test_adaptive_music(hear):
    frames = hear("adaptive_music.py")

    def notes_heard(start):
        notes = {"bells": 440, "bass": 110, "fanfare": 294}
        return {
            name for name, hz in notes.items() if band_db(between(frames, start, start + 0.5), hz - 9, hz + 9) > -50
        }

    assert notes_heard(1) == {"bells"}
    assert notes_heard(2.5) == {"bells", "bass"}
    assert notes_heard(3.25) == {"bells", "bass", "fanfare"}
    assert notes_heard(4.25) == {"fanfare"}
    assert not clicks(frames)


def test_on_the_beat(hear, capsys):
    left, right = hear("on_the_beat.py").T
    drums, beeps = onsets(left, gap=2400), onsets(right - left, gap=2400)
    assert np.diff(drums[1:]) == pytest.approx(0.4 * RATE, abs=1)
    assert beeps == pytest.approx([drums[2], drums[4], drums[6]], abs=RATE / 1000)
    printed = capsys.readouterr().out
    assert "bar 0, beat 0" in printed and "bar 1, beat 3" in printed and printed.count("pressed") == 3


def test_duck_for_dialogue(hear):
    frames = hear("duck_for_dialogue.py")
    before, during, after = (between(frames, start, start + 0.5) for start in (0.4, 1.4, 3))
    waterfall_db = band_db(before, 1200, 3000)
    assert band_db(during, 1200, 3000) == pytest.approx(waterfall_db - 15, abs=1.5)
    assert band_db(after, 1200, 3000) == pytest.approx(waterfall_db, abs=1.5)
    assert band_db(during, 110, 160) > band_db(before, 110, 160) + 10


def test_save_and_resume(hear, capsys):
    frames = hear("save_and_resume.py")
    assert level_db(between(frames, 1.6, 2)) < -100
    assert between(frames, 2.05, 2.45) == pytest.approx(between(frames, 1.05, 1.45), abs=1e-4)
    assert pitch_hz(between(frames, 2.05, 2.15)) == pytest.approx(620, abs=2)
    assert "resumed at 1.00 s, with Kettle(litres=1.5)" in capsys.readouterr().out


def test_why_is_it_silent(hear, capsys):
    frames = hear("why_is_it_silent.py")
    assert level_db(between(frames, 0, 0.9)) < -100
    assert level_db(between(frames, 1.4, 1.9)) > -30
    lines = capsys.readouterr().out.splitlines()
    for line, words in zip(lines, ["is muted", "no listener", "out of range", ": heard"], strict=False):
        assert words in line


def test_the_pytest_sample_passes_on_its_own(tmp_path):
    shutil.copy(SAMPLES / "test_game_audio.py", tmp_path)
    result = python("-m", "pytest", "-q", cwd=tmp_path)
    assert "2 passed" in result.stdout, result.stdout


@needs("pymunk")
def test_with_pymunk(hear):
    frames = hear("with_pymunk.py")
    before, behind, after = (between(frames, start, start + 0.3) for start in (0.5, 1.5, 2.5))
    for clear in before, after:
        assert 5 < band_db(clear, 50, 400) - band_db(behind, 50, 400) < 12
        assert band_db(clear, 4000, 16_000) - band_db(behind, 4000, 16_000) > 30
    assert pan(before) < -0.2 and pan(after) > 0.2


@needs("pyglet")
@needs_server
@needs_display
def test_with_pyglet():
    with private_display() as display:
        frames = record("with_pyglet.py", DISPLAY=display)
    bounces = [frames[start : start + RATE // 4] for start in onsets(frames, gap=RATE // 5)]
    pans = [pan(bounce) for bounce in bounces]
    assert len(pans) >= 4 and pans[0] < -0.5 and pans[-1] > 0.4
    assert np.median([pitch_hz(bounce) for bounce in bounces]) == pytest.approx(440, rel=0.02)


@needs("mypy", "pygame", "pyglet", "pymunk")
def test_the_samples_pass_strict_type_checks():
    result = python("-m", "mypy", "--strict", *sorted(SAMPLES.rglob("*.py")), cwd=SAMPLES.parent)
    assert result.returncode == 0, result.stdout


def test_every_sample_is_listed_and_run():
    listed, tested = (SAMPLES / "README.md").read_text(), Path(__file__).read_text()
    assert [path.name for path in SAMPLES.glob("*.py") if path.name not in listed or path.name not in tested] == []
