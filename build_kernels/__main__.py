"""Compile the kernels of audio_ecs, unless the library is already up to date."""

import argparse
import ctypes
import time
from pathlib import Path

from build_kernels.sources import ROOT, bypass_package_init, files_of, import_kernels
from build_kernels.targets import TARGETS, find_target

bypass_package_init()

from audio_ecs.native.library import BOUNDS_CHECKS, checksum, library_path, read_manifest  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m build_kernels", description=__doc__)
    parser.add_argument("--target", choices=TARGETS, help="the system to build for (default: this one)")
    parser.add_argument("--out", type=Path, help="the folder to write to (default: the package)")
    options = parser.parse_args()
    if options.target and not options.out:
        parser.error("--target needs --out, so that it doesn't replace this system's library")

    target = find_target(options.target)
    library = library_path(target.platform)
    library = options.out / library.name if options.out else library
    modules = import_kernels()
    manifest = {path.relative_to(ROOT).as_posix(): checksum(path) for path in files_of(modules)}
    if not options.out and is_up_to_date(library, manifest):
        return

    checks, began = " with bounds checks" * BOUNDS_CHECKS, time.monotonic()
    print(f"Compiling the kernels of audio_ecs{checks} for {target.triple}; this takes about 20 s", flush=True)
    from build_kernels.linking import write_library  # numba is slow to import, and a check doesn't need it
    from build_kernels.lowering import lower

    write_library(lower(modules, manifest, BOUNDS_CHECKS), target, library)
    print(f"Wrote {library} in {time.monotonic() - began:.0f} s", flush=True)


def is_up_to_date(library: Path, manifest: dict[str, str]) -> bool:
    """A checkout that two machines share may hold the other's library, so this also tries to load it."""
    if not (library.is_file() and read_manifest(library) == manifest):
        return False
    try:
        ctypes.CDLL(str(library))
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main()
