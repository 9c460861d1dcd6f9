"""The systems that the library can be built for. Any machine that runs numba can build for all of them."""

import platform
import sysconfig
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    platform: str  # as `sys.platform` names it
    triple: str  # LLVM's name for it
    processor: str  # the oldest that the code must run on
    zig_target: str
    wheel_tag: str


TARGETS = {
    "linux-x86_64": Target(
        "linux", "x86_64-unknown-linux-gnu", "x86-64-v2", "x86_64-linux-gnu.2.17", "manylinux_2_17_x86_64"
    ),
    "linux-aarch64": Target(
        "linux", "aarch64-unknown-linux-gnu", "generic", "aarch64-linux-gnu.2.17", "manylinux_2_17_aarch64"
    ),
    "musl-x86_64": Target(
        "linux", "x86_64-unknown-linux-musl", "x86-64-v2", "x86_64-linux-musl", "musllinux_1_2_x86_64"
    ),
    "win-amd64": Target("win32", "x86_64-pc-windows-msvc", "x86-64-v2", "x86_64-windows-msvc", "win_amd64"),
    "macosx-arm64": Target("darwin", "arm64-apple-macosx11.0", "apple-m1", "aarch64-macos.11.0", "macosx_11_0_arm64"),
    "macosx-x86_64": Target(
        "darwin", "x86_64-apple-macosx11.0", "x86-64-v2", "x86_64-macos.11.0", "macosx_11_0_x86_64"
    ),
}


def find_target(name: str | None = None) -> Target:
    """The target of that name, or that of this Python."""
    name = name or _this_system()
    if name not in TARGETS:
        raise SystemExit(f"audio_ecs can't be built for {name}, but only for {', '.join(TARGETS)}")
    return TARGETS[name]


def _this_system() -> str:
    name = sysconfig.get_platform()
    if name.startswith("macosx"):  # one Python for macOS may hold both processors' code
        return f"macosx-{platform.machine()}"
    return name.replace("linux", "musl") if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "") else name
