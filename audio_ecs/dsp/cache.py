"""Compiled kernels on disk, in one folder for each version of the code and the machine.

numba's own cache won't do. It misses edits to a callee's file, depends on the working directory when frozen, runs
damaged machine code, and imports most of the compiler before it reads a byte.
"""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from audio_ecs.logs import Warnings

KEPT_VERSIONS = 16
"""Of about a megabyte each. Several games may share the cache, each with its own version of this library."""
KERNEL_PACKAGES = ("dsp", "mixer", "components")  # kernels take constants from components

_NUMBA_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_VERSION_NAME = re.compile("[0-9a-f]{20}")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_warnings = Warnings()


def _code_in(folder: Traversable) -> Iterator[bytes]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name) if folder.is_dir() else ():
        if path.name.endswith((".py", ".pyc")):
            with suppress(FileNotFoundError):  # an editor's lock is a link to nowhere
                yield path.read_bytes()
        elif path.name != "__pycache__":
            yield from _code_in(path)


def _version() -> str:
    """A hash of everything that the machine code depends on."""
    code = [part for package in KERNEL_PACKAGES for part in _code_in(files("audio_ecs") / package)]
    if not code:  # a freezer has put it inside the program
        code = [Path(sys.executable).read_bytes()]
    tools = sys.version, sys.flags.optimize, numba.__version__, llvmlite.__version__, np.__version__
    settings = [getattr(numba.config, name, None) for name in _NUMBA_SETTINGS]
    processor = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(b"\0".join([repr((tools, settings, processor)).encode(), *code])).hexdigest()[:20]


def _roots() -> list[Path]:
    """Never a shared temporary folder: whoever can write to the cache can run code in the game."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "audio_ecs").absolute()]
    roots = [Path(user_cache_dir("audio_ecs", appauthor=False)), Path(__file__).parent / "__pycache__" / "kernels"]
    # With no home, the first starts with a bare "~". A frozen program's own folder may be signed, or temporary.
    return [root for root in roots[: 1 if getattr(sys, "frozen", False) else 2] if root.is_absolute()]


# On import, so that it describes the code that was imported even if the files change later.
_VERSION = _version()
_FOLDERS = [root / _VERSION for root in _roots()]


def read(name: str) -> bytes | None:
    """None if it is missing or damaged."""
    for folder in _FOLDERS:
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(name, stored[_CHECKSUM_BYTES:]):
                with suppress(OSError):
                    os.utime(folder)  # marks it as in use
                return stored[_CHECKSUM_BYTES:]
    return None


def write(name: str, content: bytes) -> None:
    """Other processes see the whole file or none of it."""
    problem = "there is no home folder"
    for folder in _FOLDERS:
        draft = folder / f"{name}.{os.urandom(4).hex()}.tmp"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(name, content) + content)
            draft.replace(folder / name)
        except OSError as error:
            problem = f"{folder.parent}: {error.strerror}"
            with suppress(OSError):
                draft.unlink()
        else:
            _remove_least_used(folder)
            return
    _warnings.once(f"audio_ecs will compile at every launch ({problem}); set NUMBA_CACHE_DIR to a writable folder")


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(f"{_VERSION}{name}".encode() + content).digest()


def _remove_least_used(current: Path) -> None:
    with suppress(OSError):  # another process may be at it too
        others = [path for path in current.parent.iterdir() if path != current and _VERSION_NAME.fullmatch(path.name)]
        for folder in sorted(others, key=os.path.getmtime, reverse=True)[KEPT_VERSIONS - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)
