"""The kernel cache, lazy imports and the PyInstaller hook. `.ci/shipping.py` tries real installs and builds."""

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
from audio_ecs.dsp import cache
from audio_ecs.dsp.background import available
from audio_ecs.mixer import feed, gate, placing, render
from audio_ecs.mixer.warm_up import core_kernels

PACKAGE = Path(audio_ecs.__file__).parent
NOTICE = "compiling its sound code"
PLAY = """
from audio_ecs import AudioSystem, OfflineOutput
audio = AudioSystem(OfflineOutput())
audio.play("beep")
assert audio.render(0.1).max() > 0.05
"""
SMALL_KERNELS = gate.copy_between_blocks, placing.place_listeners, render.reroute


def warm_cache(root, without=()):
    """Fill `root` with the kernels of a plain game, bar some, which spares a test the whole compilation."""
    kernels = [*core_kernels(live=True), feed.on_device, feed.on_notice]
    available(kernels, live=False)
    folder = root / "audio_ecs" / cache._VERSION
    folder.mkdir(parents=True)
    for name in (kernel._name for kernel in kernels if kernel not in without):
        shutil.copy(next(known / name for known in cache._FOLDERS if (known / name).exists()), folder)
    return folder


def start(code, root, package=PACKAGE):
    path = os.pathsep.join([str(package.parent), str(Path(__file__).parent)])
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(root), "PYTHONPATH": path}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, cwd=package.parent, **pipes)


def finish(process, status=0):
    try:
        said = process.communicate(timeout=300)[0]
    finally:
        process.kill()
    assert process.returncode == status, said
    return said


def run(code, root, package=PACKAGE):
    return finish(start(code, root, package))


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty cache for this process."""
    monkeypatch.setattr(cache, "_FOLDERS", [tmp_path / cache._VERSION])
    return tmp_path


def test_a_warm_launch_imports_no_compiler_scenes_or_extras(tmp_path):
    warm_cache(tmp_path)
    slow = {"numba.np.arraymath", "scipy.linalg", "audio_ecs.scenes", "av", "h5py", "matplotlib", "pytest"}
    assert run(f"{PLAY}\nimport sys\nprint(*{slow} & sys.modules.keys())", tmp_path).strip() == ""


def test_every_public_name_can_be_imported_and_listed():
    assert set(audio_ecs.__all__) <= set(dir(audio_ecs))
    assert all(hasattr(audio_ecs, name) for name in audio_ecs.__all__)
    assert not hasattr(audio_ecs, "load_scenery")


def test_a_corrupt_cache_plays_and_heals(tmp_path):
    folder = warm_cache(tmp_path)
    emptied, truncated, garbled = (folder / kernel._name for kernel in SMALL_KERNELS)
    emptied.write_bytes(b"")
    truncated.write_bytes(truncated.read_bytes()[:5000])
    content = bytearray(garbled.read_bytes())
    content[1000:1400] = bytes(400)  # within the machine code, so that it would still unpickle
    garbled.write_bytes(content)
    assert run(PLAY, tmp_path).count(NOTICE) == 1
    assert run(PLAY, tmp_path) == ""


def test_two_processes_can_compile_at_once(tmp_path):
    folder = warm_cache(tmp_path, without=SMALL_KERNELS)
    for process in [start(PLAY, tmp_path), start(PLAY, tmp_path)]:
        finish(process)
    assert run(PLAY, tmp_path) == ""
    assert not list(folder.glob("*.tmp"))


def test_kernels_that_cant_be_stored_still_play(tmp_path):
    folder = warm_cache(tmp_path, without=SMALL_KERNELS)
    for kernel in SMALL_KERNELS:
        (folder / kernel._name).mkdir()  # permissions wouldn't stop root
    assert run(PLAY, tmp_path).count("will compile at every launch") == 1
    assert not list(folder.glob("*.tmp"))


def test_the_cache_follows_the_kernels_sources_and_not_their_place(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "ゲーム" / "audio_ecs", ignore=shutil.ignore_patterns("__pycache__"))
    warm_cache(tmp_path)
    assert run(PLAY, tmp_path, copy) == ""
    with (copy / "dsp" / "ramp.py").open("a") as callee:
        callee.write("# edited\n")
    assert run("from audio_ecs.mixer.render import mix_block\nprint(mix_block.load())", tmp_path, copy) == "False\n"


def test_the_second_folder_serves_when_the_first_is_unwritable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "_FOLDERS", [tmp_path / "file" / "version", tmp_path / "spare" / "version"])
    cache.write("kernel", b"code")
    assert cache.read("kernel") == b"code"


def test_a_file_under_another_kernels_name_is_refused(root):
    cache.write("one", b"code")
    (root / cache._VERSION / "one").rename(root / cache._VERSION / "other")
    assert cache.read("other") is None


def test_only_the_versions_last_used_are_kept(root):
    names = [f"{age:020x}" for age in range(cache.KEPT_VERSIONS + 5)]
    for age, name in enumerate([*names, "not ours"]):
        (root / name).mkdir()
        (root / name / "kernel").touch()
        os.utime(root / name, (1e9 - age, 1e9 - age))
    cache.write("kernel", b"code")
    assert {path.name for path in root.iterdir()} == {cache._VERSION, "not ours", *names[: cache.KEPT_VERSIONS - 1]}


def test_reading_counts_as_use(root):
    cache.write("kernel", b"code")
    os.utime(root / cache._VERSION, (1e9, 1e9))
    cache.read("kernel")
    assert (root / cache._VERSION).stat().st_mtime > 1e9


def test_the_entry_point_leads_to_the_hook():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    (folder,) = resolve_name(project["entry-points"]["pyinstaller40"]["hook-dirs"])()
    hook = runpy.run_path(str(Path(folder, "hook-audio_ecs.py")))
    assert "_cffi_backend" in hook["hiddenimports"]
    assert "audio_ecs.mixer" in hook["module_collection_mode"]
