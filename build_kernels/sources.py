"""Import the modules that hold kernels, and list the files that the library depends on."""

import importlib
import re
import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "audio_ecs"


def bypass_package_init() -> None:
    """`import audio_ecs` needs the library that is about to be built, so an empty package stands in for it."""
    package = sys.modules["audio_ecs"] = ModuleType("audio_ecs")
    package.__path__ = [str(PACKAGE)]


def import_kernels() -> list[ModuleType]:
    """The modules that have an `@entry`, and all of ours that they import, as any may give a kernel a constant."""
    for path in sorted(PACKAGE.rglob("[!.]*.py")):
        if re.search(rb"^@entry\b", path.read_bytes(), re.MULTILINE):
            importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    return [module for name, module in sorted(sys.modules.items()) if name.startswith("audio_ecs.")]


def files_of(modules: list[ModuleType]) -> list[Path]:
    """Their files, and the compiler's own."""
    return [*(Path(str(module.__file__)) for module in modules), *sorted(Path(ROOT, __package__).glob("[!.]*.py"))]
