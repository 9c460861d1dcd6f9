"""The compiled library's checks, lazy imports and the PyInstaller hook. `.ci/shipping.py` tries real installs."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest

import audio_ecs
from audio_ecs.native.library import BOUNDS_CHECKS, library_path, read_manifest

PACKAGE = Path(audio_ecs.__file__).parent
COMPILER = PACKAGE.parent / "build_kernels"
PLAY = """
from audio_ecs import AudioSystem, OfflineOutput
audio = AudioSystem(OfflineOutput())
audio.play("beep")
print(audio.render(0.1).max())
"""

needs_checkout = pytest.mark.skipif(not COMPILER.is_dir(), reason="an installed wheel has no compiler")


def python(*arguments, folder=PACKAGE.parent):
    """Run Python on the package that is in `folder`. Returns its exit status, and all that it printed."""
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONIOENCODING": "utf-8"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    result = subprocess.run([sys.executable, *arguments], env=environment, cwd=folder, timeout=300, **pipes)
    return result.returncode, result.stdout.strip()


def output_of(code, folder=PACKAGE.parent):
    status, said = python("-B", "-c", code, folder=folder)
    assert status == 0, said
    return said


def refusal(folder, before=""):
    status, said = python("-c", f"{before}\nimport audio_ecs", folder=folder)
    assert status == 1 and said.splitlines()[-1].startswith("ImportError: "), said
    return said.splitlines()[-1]


def copy_of(source, folder):
    return shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def install(tmp_path):
    """A folder with a copy of the package."""
    return copy_of(PACKAGE, tmp_path / "ゲーム").parent


@pytest.fixture
def library(install):
    return install / library_path().relative_to(PACKAGE.parent)


def test_the_first_sound_imports_no_compiler_and_nothing_that_it_doesnt_use():
    slow = {"numba", "llvmlite", "av", "h5py", "matplotlib", "pytest", "soxr", "tinytag"}
    slow |= {"audio_ecs.scenes", "audio_ecs.tools"}
    assert output_of(f"{PLAY}\nimport sys\nprint(sorted({slow} & sys.modules.keys()))").splitlines()[-1] == "[]"


def test_playing_writes_no_file_and_starts_no_program():
    watch = """
import os, sys
def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.mkdir", "os.rename", "os.utime", "subprocess.Popen"):
        print(event, arguments)
sys.addaudithook(watch)
"""
    assert float(output_of(watch + PLAY)) > 0.05


def test_every_public_name_can_be_imported_and_listed():
    assert set(audio_ecs.__all__) <= set(dir(audio_ecs))
    assert all(hasattr(audio_ecs, name) for name in audio_ecs.__all__)
    assert not hasattr(audio_ecs, "load_scenery")


def test_the_package_plays_from_any_folder_and_with_either_line_ending(install):
    for source in install.rglob("*.py"):
        source.write_bytes(source.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert output_of(PLAY, install) == output_of(PLAY)


def test_a_library_that_is_older_than_a_struct_is_refused(install):
    edit(install / "audio_ecs/mixer/output_ring.py", "    read: Ints\n", "    spare: I64\n    read: Ints\n")
    assert "another version of audio_ecs/mixer/output_ring.py. Install audio-ecs again" in refusal(install)


def test_every_kernel_and_struct_is_among_the_sources_that_are_checked():
    marks = ("@kernel\n", "@inlined\n", "@entry\n", "(Struct):\n")
    sources = {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    compiled = {path for path, text in sources.items() if any(mark in text for mark in marks)}
    assert len(compiled) > 30
    assert not compiled - {PACKAGE.parent / name for name in read_manifest(library_path())}


def test_a_missing_library_is_named(install, library):
    library.unlink()
    assert f"{library.name}) are missing" in refusal(install)


@pytest.mark.parametrize("content", [b"", b"not a library"])
def test_another_file_in_the_librarys_place_is_refused(install, library, content):
    library.write_bytes(content)
    assert "damaged, or that file is some other library" in refusal(install)


def test_a_library_for_another_system_is_refused(install, library):
    library.write_bytes(b"\xfe\xed\xfa\x00" + library.read_bytes()[4:])
    assert "built for another system or processor" in refusal(install)


@needs_checkout
def test_a_checkout_names_the_command_that_rebuilds_it_and_then_the_edit_is_heard(install):
    copy_of(COMPILER, install)
    edit(install / "audio_ecs/dsp/block.py", "DECLICK_SECONDS = ", "DECLICK_SECONDS = 20 * ")
    assert "run `python -m build_kernels`" in refusal(install)
    status, said = python("-m", "build_kernels", folder=install)
    assert status == 0 and said.startswith("Compiling the kernels"), said
    stop = PLAY.replace('audio.play("beep")', 'sound = audio.play("noise", loop=True)') + "sound.stop()\n"
    stop += "print(abs(audio.render(0.05)[-100:]).max())"
    assert float(output_of(stop, install).split()[-1]) > 0.01
    assert float(output_of(stop).split()[-1]) == 0
    assert python("-m", "build_kernels", folder=install) == (0, "")


@pytest.mark.skipif(not BOUNDS_CHECKS, reason="needs AUDIO_ECS_BOUNDS_CHECKS=1")
def test_the_build_with_bounds_checks_aborts_on_an_index_outside_an_array():
    overrun = "from audio_ecs.spatial.readback import read_back\npool = audio.engine.pool\n"
    overrun += "read_back.run(pool.state, pool.mixer, pool._readback, 1000, 0)"
    status, said = python("-c", PLAY + overrun)
    assert status != 0 and "read_back indexed outside an array" in said


def test_esper_2_is_refused_with_the_remedy(install):
    (install / "esper.py").write_text('version = "2.5"\nclass World: ...\nclass Processor: ...\n')
    message = refusal(install)
    assert "needs esper 3.9" in message and "2.5 is installed" in message and "pip install" in message


def test_the_entry_point_leads_to_a_hook_that_bundles_the_library():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (folder,) = resolve_name(project["entry-points"]["pyinstaller40"]["hook-dirs"])()
    hook = runpy.run_path(str(Path(folder, "hook-audio_ecs.py")))
    assert "_cffi_backend" in hook["hiddenimports"]
    assert hook["binaries"] == [(str(library_path()), "audio_ecs/native")]
