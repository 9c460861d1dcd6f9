"""Slow trials of real installs and PyInstaller builds, each in a new virtual environment outside the checkout.

    python .ci/shipping.py [--python PYTHON]... [TRIAL]...

Run it with the `dev` extra, on Linux with pulseaudio and pulseaudio-utils. It tries the last commit.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
import wave
from pathlib import Path

import numpy as np

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT / "tests"))

from kit import audio_files, pulse  # noqa: E402

RATE = 48_000
FILES_HZ = {"音.wav": 400, "音.ogg": 700, "音.mp3": 1100, "音.flac": 1700}
OPTIONAL = {"av", "h5py", "matplotlib", "pytest", "scipy", "numba", "llvmlite"}
MOST_ADDED_MB = 55
# Root ignores permissions, unless it gives up the right to.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []

GAME = """
import time
began = time.perf_counter()
import sys
from pathlib import Path
import esper
from audio_ecs import AudioSystem, scene_to_data

audio = AudioSystem(assets=sys.argv[1])
esper.add_processor(audio)
assert audio.output.status.state == "playing", audio.output.status
print(f"playing after {time.perf_counter() - began:.2f} s")
for stream in (False, True):
    for path in sorted(Path(sys.argv[1]).iterdir()):
        audio.clips.load(path.name, f"{path.name} {stream}", stream=stream)
        audio.play(f"{path.name} {stream}", volume=0.5 if stream else 1)
    while audio.count():
        esper.process()
        time.sleep(1 / 60)
assert scene_to_data(audio)
"""
# What the sample game would bundle if it made its sounds with numpy and played them through pygame.mixer.
ON_PYGAME_MIXER = "import argparse, dataclasses, json, esper, numpy.fft, numpy.random, pygame.mixer, pygame.sndarray"


class Trial:
    """A folder with a home and a virtual environment of its own."""

    def __init__(self, folder: Path, python: str) -> None:
        self.folder, self.bin, self.home = folder, folder / "venv" / "bin", folder / "home"
        self.home.mkdir()
        self.run(python, "-m", "venv", folder / "venv")

    def run(self, *command: object, cwd: Path | None = None, as_player: bool = False) -> str:
        unwanted = ("PYTHON", "XDG_") if as_player else ("PYTHON",)
        environment = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        environment |= {"HOME": str(self.home)} if as_player else {}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 900}
        result = subprocess.run(list(map(str, command)), cwd=cwd or self.folder, env=environment, **pipes)
        assert result.returncode == 0, f"{command} ended with status {result.returncode}:\n{result.stdout}"
        return result.stdout

    def install(self, *requirements: object) -> None:
        self.run(self.bin / "pip", "install", "-q", *requirements)

    def install_wheel(self, *others: str, extras: str = "") -> None:
        self.run(self.bin / "pip", "wheel", "-q", "--no-deps", f"git+{CHECKOUT.as_uri()}")
        self.install(f"{next(self.folder.glob('*.whl'))}{extras}", *others)

    @property
    def package(self) -> Path:
        return next(self.folder.glob("venv/lib/python*/site-packages/audio_ecs"))

    def demo(self) -> None:
        self.run(self.bin / "audio-ecs", "demo", "--out", "x.wav", as_player=True)
        with wave.open(str(self.folder / "x.wav")) as file:
            assert file.getnframes() >= 10 * file.getframerate() and any(file.readframes(file.getframerate()))

    def write_game(self) -> None:
        (self.folder / "game.py").write_text(GAME)
        (sounds := self.folder / "効果音").mkdir()
        for name, hz in FILES_HZ.items():
            write = getattr(audio_files, f"write_{name.split('.')[1]}")
            write(sounds / name, np.stack([audio_files.tone(hz, 0.6, 44_100, 0.2)] * 2, axis=1), 44_100)

    def hear(self, what: str, *command: object) -> None:
        """Launch the game from a new working directory, and listen for each file, loaded and then streamed."""
        with pulse.PulseServer() as server:
            recorder, cwd = server.start().record(), Path(tempfile.mkdtemp(dir=self.folder))
            said = self.run(*command, self.folder / "効果音", cwd=cwd, as_player=True)
            left, size = recorder.frames()[:, 0], RATE // 20
        pieces = left[: len(left) // size * size].reshape(-1, size)
        for name, hz in FILES_HZ.items():
            levels = np.abs(pieces @ np.exp(2j * np.pi * hz * np.arange(size) / RATE)) * 2 / size
            for level in (0.2, 0.1):
                assert np.isclose(levels, level, rtol=0.15).sum() >= 5, f"{what}: {name} wasn't heard at {level}"
        assert not list(self.home.iterdir()) and not list(cwd.iterdir()), f"{what} wrote a file"
        print(f"  {what}: {said.splitlines()[-1]}", flush=True)


def size_mb(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def wheel(trial: Trial) -> None:
    trial.install_wheel()
    assert (trial.package / "py.typed").exists()
    assert not {"numba", "llvmlite", "build_kernels"} & {path.name for path in trial.package.parent.iterdir()}
    trial.demo()


def git(trial: Trial) -> None:
    trial.install(f"git+{CHECKOUT.as_uri()}")
    trial.demo()


def oldest(trial: Trial) -> None:
    """The tests that lean on other libraries, with each at its lower bound. Those need the oldest Python."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [line for name in ("codecs", "sofa", "plot") for line in project["optional-dependencies"][name]]
    bounds = [re.sub(r">=([\d.]+).*", r"==\1", line) for line in project["dependencies"] + extras]
    trial.install_wheel(*bounds, "jsonschema", "pygame-ce", "pytest", "scipy")
    shutil.copytree(CHECKOUT / "tests", trial.folder / "tests")
    shutil.copytree(CHECKOUT / "scenes", trial.folder / "scenes")
    topics = "clips", "decoding", "hrtf_files", "scene_files", "space", "streaming", "tools"
    # Older encoders make other test files, and an older msgspec lists a schema's alternatives in another order.
    unfit = "(gives_back and M4A) or (truncation_is_reported and ogg) or published_schema"
    files = (next(trial.folder.glob(f"tests/*/test_{name}.py")) for name in topics)
    print(" ", trial.run(trial.bin / "pytest", "-q", "-k", f"not ({unfit})", *files).splitlines()[-1])


def read_only(trial: Trial) -> None:
    trial.install_wheel()
    trial.write_game()
    game = *UNPRIVILEGED, trial.bin / "python", trial.folder / "game.py"
    try:
        trial.run("chmod", "-R", "a-w", trial.folder / "venv", trial.home)
        trial.run(*UNPRIVILEGED, "sh", "-c", '! touch "$0/new" && ! touch "$1/new"', trial.package, trial.home)
        trial.hear("read-only install and home", *game)
    finally:
        trial.run("chmod", "-R", "u+w", trial.folder)


def frozen(trial: Trial) -> None:
    trial.install_wheel("pyinstaller", "pytest", "scipy", "numba", extras="[codecs,sofa,plot]")
    trial.write_game()

    def build(*options: str) -> Path:
        shutil.rmtree(trial.folder / "dist", ignore_errors=True)
        trial.run(trial.bin / "pyinstaller", "--log-level=WARN", *options, "game.py")
        print(f"  built {' '.join(options) or '--onedir'}: {size_mb(trial.folder / 'dist'):.0f} MB", flush=True)
        return trial.folder / "dist" / "game"

    def bundled() -> set[str]:
        return OPTIONAL & set(re.findall(r"\('(\w+)',", (trial.folder / "build/game/PYZ-00.toc").read_text()))

    game = build() / "game"
    assert not bundled(), bundled()
    trial.hear("onedir", game)
    trial.hear("onefile", build("--onefile"))

    sounds = trial.folder / "効果音"
    (sounds / "音.ogg").unlink()
    samples = np.stack([audio_files.tone(FILES_HZ["音.ogg"], 0.6, RATE, 0.2)] * 2, axis=1)
    audio_files.encode(sounds / "音.ogg", samples, RATE, "ogg", "libopus")
    game = build("--hidden-import=av", "--hidden-import=h5py") / "game"
    assert bundled() == {"av", "h5py"}, bundled()
    trial.hear("rebuilt with extras, playing Opus", game)


def sample_game(trial: Trial) -> None:
    """Its size when it is built as docs/shipping.md says. It must then still play."""
    trial.install_wheel("pyinstaller", "pygame-ce")
    (trial.folder / "on_pygame_mixer.py").write_text(ON_PYGAME_MIXER)
    for script in (CHECKOUT / "samples/honey_cave/main.py", "on_pygame_mixer.py"):
        trial.run(trial.bin / "pyinstaller", "--log-level=WARN", script)
    build = trial.folder / "dist/main"
    unstripped, base = size_mb(build), size_mb(trial.folder / "dist/on_pygame_mixer")
    trial.run("sh", "-c", "strip dist/main/_internal/pyglm/*.so")
    print(f"  {unstripped:.0f} MB, {size_mb(build):.0f} MB with PyGLM stripped, and {base:.0f} MB on pygame.mixer")
    assert size_mb(build) - base <= MOST_ADDED_MB

    with pulse.PulseServer() as server:
        recorder = server.start().record()
        environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
        with subprocess.Popen([build / "main", "--saves", trial.folder / "saves"], env=environment) as game:
            time.sleep(5)
            level, status = recorder.listen(1).std(), game.poll()
            game.kill()
    assert status is None and level > 0.003, f"the game's status is {status}, and its level {level}"


TRIALS = {trial.__name__: trial for trial in (wheel, git, oldest, read_only, frozen, sample_game)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", action="append", help="an interpreter to try (default: this one)")
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"of {', '.join(TRIALS)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.trials) - TRIALS.keys():
        parser.error(f"there is no trial {unknown.pop()!r}")
    for python in options.python or [sys.executable]:
        for name in options.trials or TRIALS:
            print(f"{name} on {python}", flush=True)
            began = time.monotonic()
            with tempfile.TemporaryDirectory() as folder:
                TRIALS[name](Trial(Path(folder), python))
            print(f"  passed in {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main()
