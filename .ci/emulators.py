"""x86-64 Pythons for Linux and Windows that run on a Debian machine, each from a folder of its own.

Wine, qemu and the C library are unpacked from Debian 13, whatever the machine's release, and the Pythons come from
conda-forge. Each program starts through a shell script, so that child processes work without binfmt_misc.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PYTHON_VERSION = "3.13"
DEBIAN_RELEASE = "trixie"
PROCESSOR = "Nehalem"  # x86-64-v2, the oldest that the wheels serve. Emulated AVX is slow, too.
LIBRARIES = "usr/lib/x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"
IS_ROOT = os.geteuid() == 0


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def made(folder: Path, recipe: str = "") -> bool:
    """Whether `folder` was finished from this recipe. If not, what there is of it is removed."""
    stamp = folder / ".made"
    if stamp.exists() and stamp.read_text() == recipe:
        return True
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    return False


def mark_made(folder: Path, recipe: str = "") -> None:
    (folder / ".made").write_text(recipe)


def debian_mirrors() -> list[str]:
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    return subprocess.check_output(command, text=True).split()


def unpack_debian(folder: Path, packages: str, *options: str) -> None:
    if not (shutil.which("mmdebstrap") and debian_mirrors()):
        apt = [*([] if IS_ROOT else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "-y", "--no-install-recommends", "mmdebstrap", "debian-archive-keyring")
    mode = "root" if IS_ROOT else "chrootless"
    unpack = ["mmdebstrap", "--quiet", f"--mode={mode}", "--variant=extract", "--skip=check/qemu", *options]
    run(*unpack, f"--include={packages}", DEBIAN_RELEASE, folder, debian_mirrors()[0])


def install_python(folder: Path, cache: Path, *options: str) -> None:
    if not shutil.which("micromamba"):
        sys.exit("micromamba must be on PATH, to install Pythons from conda-forge.")
    create = ["micromamba", "create", "-q", "-y", "--override-channels", "-c", "conda-forge"]
    run(*create, "-r", cache, "-p", folder, *options, f"python={PYTHON_VERSION}", "pip")


def write_script(path: Path, *lines: str) -> None:
    path.unlink(missing_ok=True)
    path.write_text("\n".join(lines) + "\n")
    path.chmod(0o755)


def quote(*words: str | Path) -> str:
    return shlex.join(map(str, words))


class System(ABC):
    """After `install`, the script `python` runs this system's Python, with no display or sound device in reach."""

    name: str
    conda_platform: str
    debian_packages: str
    wheel_pattern: str
    wheel_platforms: tuple[str, ...]
    standard_library: str

    def __init__(self, rig: Path) -> None:
        self.rig, self.folder = rig, rig / self.name
        self.debian, self.conda = self.folder / "debian", self.folder / "conda"
        self.python = self.folder / "python"
        self.packages = self.conda / self.standard_library / "site-packages"
        self.native_python = rig / "native" / "bin" / "python"  # the same version, to install and write bytecode

    def install(self) -> None:
        recipe = f"{self.rig} {PYTHON_VERSION} {DEBIAN_RELEASE} {PROCESSOR}"
        if not made(self.rig / "native", recipe):
            install_python(self.rig / "native", self.rig / "mamba")
            mark_made(self.rig / "native", recipe)
        if not made(self.folder, recipe):
            self.folder.mkdir()
            unpack_debian(self.debian, self.debian_packages, "--arch=amd64")
            install_python(self.conda, self.rig / "mamba", "--platform", self.conda_platform)
            shutil.rmtree(self.packages)
            self.write_bytecode(self.packages.parent)
            self._finish()
            mark_made(self.folder, recipe)

    def install_packages(self, *arguments: str | Path) -> None:
        pip = [self.native_python, "-I", "-m", "pip", "install", "-q", "--root-user-action=ignore", "--no-compile"]
        platforms = [f"--platform={name}" for name in self.wheel_platforms]
        run(*pip, "--target", self.packages, "--upgrade", "--only-binary=:all:", *platforms, *arguments)
        self.write_bytecode(self.packages)

    def write_bytecode(self, folder: Path) -> None:
        # Unchecked, as a file that won't compile matters only if it is imported.
        subprocess.run([self.native_python, "-I", "-m", "compileall", "-qq", "-j0", "-x", "/tests?/", folder])

    @contextmanager
    def running(self) -> Iterator[None]:
        yield

    @abstractmethod
    def _finish(self) -> None:
        """Write the scripts that start this system's Python."""

    def _qemu(self) -> list[str | Path]:
        if platform.machine() == "x86_64":
            return []
        folder = self.rig / "qemu"
        if not made(folder, DEBIAN_RELEASE):
            unpack_debian(folder, "qemu-user")
            mark_made(folder, DEBIAN_RELEASE)
        return [folder / "usr/bin/qemu-x86_64", "-cpu", PROCESSOR]

    def _wrap(self, program: Path, script: Path, loader: Path) -> None:
        # Not qemu's -L, which gives "/" two meanings, and so hides drive Z: from Wine.
        start = quote(*self._qemu(), loader, "--library-path", self.debian / LIBRARIES)
        write_script(script, "#!/bin/sh", f'exec {start} --argv0 "$0" {quote(program)} "$@"')

    def _write_launcher(self, command: str, **more: str | Path) -> None:
        variables = {
            "PATH": self.folder,  # without pulseaudio, the tests of devices skip
            "PULSE_SERVER": f"unix:{self.folder}/no-server",
            "ALSA_CONFIG_PATH": os.devnull,
            "SDL_AUDIODRIVER": "dummy",
            "SDL_VIDEODRIVER": "dummy",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONNOUSERSITE": "1",
            "LC_ALL": "C.UTF-8",
            **more,
        }
        write_script(
            self.python,
            "#!/bin/bash",
            "unset DISPLAY WAYLAND_DISPLAY PYTHONHOME PYTHONPATH OPENBLAS_CORETYPE OPENBLAS_L2_SIZE",
            *(f"export {name}={quote(value)}" for name, value in variables.items()),
            command,
        )


class Linux(System):
    name = "linux"
    conda_platform = "linux-64"
    debian_packages = "libstdc++6,zlib1g"
    wheel_pattern = "audio_ecs-*manylinux*_x86_64.whl"
    wheel_platforms = ("manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(5, 40)))
    standard_library = f"lib/python{PYTHON_VERSION}"

    def _finish(self) -> None:
        executable = self.conda / "bin/python"  # becomes sys.executable
        self._wrap(self.conda / f"bin/python{PYTHON_VERSION}", executable, self.debian / LIBRARIES / LOADER)
        self._write_launcher(f'exec {quote(executable)} "$@"')


class Windows(System):
    name = "windows"
    conda_platform = "win-64"
    debian_packages = "wine64"
    wheel_pattern = "audio_ecs-*win_amd64.whl"
    wheel_platforms = ("win_amd64",)
    standard_library = "Lib"

    def __init__(self, rig: Path) -> None:
        super().__init__(rig)
        self._programs, self._prefix = self.debian / "usr/lib/wine", self.folder / "prefix"

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep Wine up between commands, and leave none of its processes behind."""
        self._prefix.mkdir(exist_ok=True)
        self._server("--persistent")
        try:
            # Wine's services keep the first command's output open for as long as they live.
            boot = [self.python, "-c", ""]
            subprocess.run(boot, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            yield
        finally:
            self._server("--kill")
            self._server("--wait")

    def _server(self, option: str) -> None:
        subprocess.run([self._programs / "wineserver", option], env={"WINEPREFIX": str(self._prefix)})

    def _finish(self) -> None:
        programs, modules = self._programs, self.debian / LIBRARIES / "wine"
        # Wine looks for its files from /proc/self/exe, which is the loader.
        loader = Path(shutil.copy(self.debian / LIBRARIES / LOADER, programs))
        self._wrap((programs / "wine64").rename(programs / "wine64.elf"), programs / "wine64", loader)
        self._wrap(programs / "wineserver64", programs / "wineserver", loader)
        (self.debian / "usr/share/wine/wine").symlink_to(".")  # where the server expects its code pages
        shutil.copy(self.debian / "usr/x86_64-w64-mingw32/lib/zlib1.dll", modules / "x86_64-windows")
        for driver in [*modules.glob("*/winealsa.*"), *modules.glob("*/winepulse.*")]:
            driver.unlink()
        disabled = "winealsa.drv,winepulse.drv,mscoree,mshtml,winemenubuilder.exe,winedbg.exe"
        # Python gets no standard streams from a terminal or a file, but does from a pipe.
        python = quote(programs / "wine64", self.conda / "python.exe")
        self._write_launcher(
            f'{python} "$@" </dev/null > >(/bin/cat) 2>&1',
            WINEPREFIX=self._prefix,
            WINELOADER=programs / "wine64",
            WINESERVER=programs / "wineserver",
            WINEDEBUG="-all",
            # Microsoft's C library, which comes with the Python: Wine's lacks functions that numpy calls.
            WINEDLLOVERRIDES=f"ucrtbase=n,b;{disabled}=",
        )


SYSTEMS = {system.name: system for system in (Linux, Windows)}
