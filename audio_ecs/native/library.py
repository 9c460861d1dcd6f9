"""Load the shared library of compiled kernels, but only if it was built from this very code.

Kernels and Python share structs in memory. A library that was built before a struct changed would corrupt it.
"""

import ctypes
import os
import sys
import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

ROOT = Path(__file__).parent.parent.parent
"""The folder that holds the package."""

BOUNDS_CHECKS = os.environ.get("AUDIO_ECS_BOUNDS_CHECKS") == "1"
"""Whether to load the slower build for tests, which aborts when a kernel indexes outside an array."""

MANIFEST_START = b"audio_ecs kernels were built from:\n"
"""In a library, this is followed by a line with the checksum and path of each source file, and then by a zero byte."""


def library_path(platform: str = sys.platform, bounds_checks: bool = BOUNDS_CHECKS) -> Path:
    suffix = {"win32": ".dll", "darwin": ".dylib"}.get(platform, ".so")
    return Path(__file__).with_name(f"libkernels{'-checked' * bounds_checks}{suffix}")


def checksum(source: Path) -> str:
    """It is the same whichever line endings git has given the file."""
    return str(zlib.crc32(source.read_bytes().replace(b"\r\n", b"\n")))


def read_manifest(library: Path) -> dict[str, str]:
    """The checksum of each file that a library was built from, by its path under `ROOT`. Empty for any other file.

    It is read without loading the library, which Windows would then refuse to replace.
    """
    manifest = library.read_bytes().partition(MANIFEST_START)[2].partition(b"\0")[0].decode(errors="replace")
    return {path: value for value, _, path in (line.partition(" ") for line in manifest.splitlines())}


@cache
def load_library() -> ctypes.PyDLL:
    path = library_path()
    if not path.is_file():
        raise _unusable("are missing")
    if not (manifest := read_manifest(path)):
        raise _unusable("are damaged, or that file is some other library")
    for name, built_from in manifest.items():
        # An install lacks the compiler's files, and a frozen game may lack all. What isn't there can't be edited.
        if (ROOT / name).exists() and checksum(ROOT / name) != built_from:
            raise _unusable(f"were built from another version of {name}")
    try:
        return ctypes.PyDLL(str(path))
    except OSError as error:
        raise _unusable(f"are damaged, or were built for another system or processor ({error})") from None


def exported(symbol: str) -> Any:
    try:
        return load_library()[symbol]
    except AttributeError:
        raise _unusable(f"were built without {symbol}") from None


def function_address(function: Any) -> int:
    """Of a ctypes function, for native code to call."""
    return cast(int, ctypes.cast(function, ctypes.c_void_p).value)


def _unusable(problem: str) -> ImportError:
    if not (ROOT / "build_kernels").is_dir():
        remedy = "Install audio-ecs again on this system. A frozen game must include that file."
    elif find_spec("numba") and find_spec("ziglang"):
        remedy = f"To rebuild them, run `python -m build_kernels` in {ROOT}"
    else:
        remedy = f"To rebuild them, run `python -m pip install -e .` in {ROOT}"
    return ImportError(f"The compiled kernels of audio_ecs ({library_path()}) {problem}. {remedy}")
