"""Try the x86-64 wheels on Linux and on Windows, under qemu and Wine: compare a scene's samples, then run the tests.

    python .ci/emulated.py WHEEL_DIR [linux] [windows] [--folder FOLDER] [-- PYTEST_ARGUMENT...]

Run it with the `dev` extra, on Debian with micromamba. Afterwards FOLDER/linux/python and FOLDER/windows/python run
any Python command against the installed wheel, and FOLDER/SYSTEM/scratch holds the copy of the tests.
"""

import argparse
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
from emulators import SYSTEMS, System, made, mark_made

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT / "tests"))

from kit import audio_files  # noqa: E402

COPIED = ("tests", "scenes", "samples", "docs", "README.md", "LICENSE", "pyproject.toml")
TEST_PACKAGES = ("pytest", "pytest-timeout", "scipy", "av", "h5py", "matplotlib", "jsonschema")
SAMPLE_PACKAGES = ("pygame-ce", "pymunk", "pyglet")
WINDOWS_PACKAGES = ("colorama",)  # pip judges markers by the machine that it runs on
TEST_TIMEOUT_SECONDS = 900
TOLERANCE_DB = -100

CHECK_INSTALL = """
import sys
from importlib.util import find_spec
import audio_ecs
assert not find_spec("numba") and not find_spec("llvmlite"), "the wheel brought a compiler with it"
assert audio_ecs.__file__.startswith(sys.prefix), audio_ecs.__file__
print(sys.platform, sys.version, audio_ecs.__file__)
"""

SCENE = """
import sys
import esper
import numpy as np
import audio_ecs as ae

with ae.AudioSystem(ae.OfflineOutput(), hrtf=True, max_voices=16) as audio:
    esper.create_entity(ae.Transform(), ae.AudioListener(), ae.ReverbZone("cave", inner_radius=9, outer_radius=20))
    esper.create_entity(ae.Transform((0, 0, -3)), ae.AudioOccluder((2, 2, 0.2), transmission=0.4))
    audio.mixer.bus("sfx").effects = [ae.LowPass(5000), ae.Compressor(), ae.Delay(), ae.Chorus()]
    for i, clip in enumerate(["clip.wav", "clip.ogg", "clip.mp3", "clip.flac", "noise"] * 4):
        audio.play(clip, at=(i - 9.7, 1, -6), loop=True, pitch=0.7 + i / 30)
    mover = ae.Transform((-4, 0, -5))
    esper.create_entity(mover, ae.AudioSource("clip.wav", loop=True))
    parts = []
    for step in range(20):
        mover.position = (0.4 * step - 4, 0, -5)
        parts.append(audio.render(0.1))
np.save(sys.argv[1], np.concatenate(parts))
"""


def write_scene(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "scene.py").write_text(SCENE)
    audio_files.write_wav(folder / "clip.wav", audio_files.tone(400, 1, 22_050), 22_050)
    audio_files.write_ogg(folder / "clip.ogg", np.column_stack([audio_files.tone(700, 1, 44_100)] * 2), 44_100)
    audio_files.write_mp3(folder / "clip.mp3", audio_files.tone(1100, 1, 44_100), 44_100)
    audio_files.write_flac(folder / "clip.flac", audio_files.tone(1700, 1, 48_000), 48_000)


def render(python: str | Path, scene: Path, name: str) -> np.ndarray:
    subprocess.run([python, "scene.py", f"{name}.npy"], cwd=scene, check=True)
    return np.load(scene / f"{name}.npy")


def peak_db(samples: np.ndarray) -> float:
    with np.errstate(divide="ignore"):
        return float(20 * np.log10(abs(samples).max()))


def find_wheel(system: System, folder: Path) -> Path:
    wheels = list(folder.glob(system.wheel_pattern))
    if len(wheels) != 1:
        sys.exit(f"{folder} must hold one {system.wheel_pattern}, but holds {len(wheels)}.")
    return wheels[0]


def install_wheel(system: System, wheel: Path) -> None:
    """The other packages are kept for as long as the wheel asks for the same ones."""
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA")))
    others = [*TEST_PACKAGES, *SAMPLE_PACKAGES, *WINDOWS_PACKAGES]
    recipe = repr([line for line in metadata.splitlines() if line.startswith(b"Requires-Dist:")] + others)
    if made(system.packages, recipe):
        for installed in system.packages.glob("audio_ecs*"):
            shutil.rmtree(installed)
        system.install_packages("--no-deps", wheel)
    else:
        system.install_packages(wheel, *others)
        mark_made(system.packages, recipe)


def copy_tests(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    for name in COPIED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, scratch / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, scratch)


def passes(system: System, wheel: Path, scene: Path, expected: np.ndarray, pytest_arguments: list[str]) -> bool:
    began = time.monotonic()

    def report(message: str) -> None:
        print(f"{system.name}, after {time.monotonic() - began:.0f} s: {message}", flush=True)

    system.install()
    install_wheel(system, wheel)
    copy_tests(scratch := system.folder / "scratch")
    with system.running():
        subprocess.run([system.python, "-c", CHECK_INSTALL], cwd=scratch, check=True)
        report(f"installed {wheel.name}")
        difference = peak_db(render(system.python, scene, system.name) - expected)
        report(f"the scene peaks at {peak_db(expected):.1f} dB, and differs from the host's by {difference:.1f} dB")
        pytest = [system.python, "-u", "-m", "pytest", f"--timeout={TEST_TIMEOUT_SECONDS}", *pytest_arguments]
        status = subprocess.run(pytest, cwd=scratch).returncode
        report(f"pytest exited with {status}")
    return difference <= TOLERANCE_DB and status == 0


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheels", type=Path, metavar="WHEEL_DIR")
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help="linux or windows; both if left out")
    parser.add_argument("--folder", type=Path, default=CHECKOUT / "build/emulated", help="keeps what is installed")
    options = parser.parse_intermixed_args(sys.argv[1:split])
    if unknown := set(options.systems) - set(SYSTEMS):
        parser.error(f"no such system: {', '.join(sorted(unknown))}")
    rig = options.folder.resolve()
    systems = [SYSTEMS[name](rig) for name in options.systems or SYSTEMS]
    wheels = {system: find_wheel(system, options.wheels) for system in systems}

    write_scene(scene := rig / "scene")
    expected = render(sys.executable, scene, "host")
    if not peak_db(expected) > -40:
        sys.exit("The scene is too quiet on the host to compare.")
    pytest_arguments = sys.argv[split + 1 :]
    failed = [
        system.name for system in systems if not passes(system, wheels[system], scene, expected, pytest_arguments)
    ]
    if failed:
        sys.exit(f"Failed on {' and '.join(failed)}.")


if __name__ == "__main__":
    main()
