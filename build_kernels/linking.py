"""Optimise the kernels' IR for a target, and link it into a shared library. zig can link for any system."""

import subprocess
import sys
import tempfile
from pathlib import Path

import llvmlite.binding as llvm

from build_kernels.targets import Target

_MATHS = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 log log2 log10 pow fmod"
_WINDOWS_FUNCTIONS = {
    "ucrtbase": [
        *(name + precision for name in _MATHS.split() for precision in ("", "f")),
        *("memset", "memcpy", "memmove", "puts", "fflush", "abort"),
    ],
    "ntdll": ["__chkstk"],  # a function with over 4 kB of locals calls this
}
"""What kernels may call on Windows 10 and later, by the system library that has it. Any other fails to link."""


def write_library(module: llvm.ModuleRef, target: Target, path: Path) -> None:
    """The file is replaced in one step, so a game that is running or starting never sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".build") as folder:
        link = _link_for_windows if target.platform == "win32" else _link_for_unix
        link(module, target, draft := Path(folder, path.name))
        draft.replace(path)


def _link_for_unix(module: llvm.ModuleRef, target: Target, path: Path) -> None:
    path.with_name("kernels.o").write_bytes(_machine_code(module, target))
    options = ["-target", target.zig_target, "-shared", "-s"]
    if "musl" in target.zig_target:
        options += ["-nostdlib"]  # the loader is the C library too, and distributions give it different names
    elif target.platform == "linux":
        options += ["-lm", "-Wl,-z,defs"]  # a missing symbol must fail here, and not on a player's machine
    _zig(path.parent, "cc", "kernels.o", *options, "-o", path.name)


def _link_for_windows(module: llvm.ModuleRef, target: Target, path: Path) -> None:
    """Straight to Windows' own C library, as `zig cc` would spend a minute on start-up code that kernels don't use."""
    for value in (*module.functions, *module.global_variables):
        if value.linkage == llvm.Linkage.external and not value.is_declaration:
            value.storage_class = "dllexport"
    module.link_in(llvm.parse_assembly("@_fltused = global i32 0"))  # all code with floats refers to this marker
    path.with_name("kernels.obj").write_bytes(_machine_code(module, target))
    imports = []
    for library, functions in _WINDOWS_FUNCTIONS.items():
        path.with_name(f"{library}.def").write_text("\n".join([f"LIBRARY {library}.dll", "EXPORTS", *functions]))
        _zig(path.parent, "dlltool", "-m", "i386:x86-64", "-d", f"{library}.def", "-l", f"{library}.lib")
        imports.append(f"{library}.lib")
    _zig(path.parent, "lld-link", "/dll", "/noentry", "/Brepro", f"/out:{path.name}", "kernels.obj", *imports)


def _machine_code(module: llvm.ModuleRef, target: Target) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.processor, opt=3, reloc="pic", codemodel="small"
    )
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _zig(folder: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "ziglang", *arguments], cwd=folder, check=True)
