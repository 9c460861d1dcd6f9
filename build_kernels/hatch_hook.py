"""Has pip, or any other installer, compile the kernels as it builds the package.

`AUDIO_ECS_TARGET` names one of the `TARGETS`, to build a wheel for another system.
"""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKernels(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        if version == "editable":
            self._compile()
            return
        # hatchling loads this file by its path, so its neighbours can't be imported.
        find_target = runpy.run_path(str(Path(__file__).with_name("targets.py")))["find_target"]
        name = os.environ.get("AUDIO_ECS_TARGET")
        build_data["tag"], build_data["pure_python"] = f"py3-none-{find_target(name).wheel_tag}", False
        self._compile("--out", self._folder.name, *(["--target", name] if name else []))
        (library,) = Path(self._folder.name).iterdir()
        build_data["force_include"][str(library)] = f"audio_ecs/native/{library.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()

    def _compile(self, *options: str) -> None:
        """In a process of its own, as compiling changes both numba and the modules of the package."""
        environment = os.environ | {"AUDIO_ECS_BOUNDS_CHECKS": "0"}
        subprocess.run([sys.executable, "-m", "build_kernels", *options], cwd=self.root, env=environment, check=True)
