"""Start to first sound in a new process, against one that only imports numpy, miniaudio, esper and PyGLM.

The clock starts after Python itself has, and stops when offline output holds the sound of a WAV file. A first
launch is of a new copy of the package, with an empty home folder. All have bytecode, as pip leaves it.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

from harness import alternate, report_value, report_within

import audio_ecs

BARE = "import numpy, miniaudio, esper, pyglm.glm"
FIRST_SOUND = """
from audio_ecs import AudioSystem, OfflineOutput
audio = AudioSystem(OfflineOutput())
audio.play("sound.wav")
assert audio.render(1 / 60).any()
"""
# Not `getrusage`, whose peak a process inherits from its parent.
MEASURED = """
import time
start = time.perf_counter()
{}
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def new_install(parent: Path) -> Path:
    """A folder that serves as the game's, as its packages' and as the player's home."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    shutil.copytree(Path(audio_ecs.__file__).parent, folder / "audio_ecs")
    compileall.compile_dir(folder, quiet=1)
    with wave.open(str(folder / "sound.wav"), "wb") as file:
        file.setparams((1, 2, 44_100, 0, "NONE", ""))
        file.writeframes(b"\x00\x20" * 22_050)
    return folder


def main() -> None:
    peaks_mb: dict[str, list[float]] = {BARE: [], FIRST_SOUND: []}
    written: set[Path] = set()

    def launch(code: str, folder: Path) -> float:
        before = set(folder.rglob("*"))
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
        command = [sys.executable, "-c", MEASURED.format(code)]
        seconds, peak_kb = subprocess.check_output(command, cwd=folder, env=environment).split()
        peaks_mb[code].append(int(peak_kb) * 1024 / 1e6)
        written.update(set(folder.rglob("*")) - before)
        return float(seconds)

    with tempfile.TemporaryDirectory() as parent:
        used = new_install(Path(parent))
        first, later, bare = alternate(
            lambda: launch(FIRST_SOUND, new_install(Path(parent))),
            lambda: launch(FIRST_SOUND, used),
            lambda: launch(BARE, used),
            rounds=20,
            steps_a_round=1,
        )
    report_within("Start to first sound, first launch", first, bare, target=2.5)
    report_within("Start to first sound, later launches", later, bare, target=2.5)
    ours, base = (statistics.median(peaks_mb[code]) for code in (FIRST_SOUND, BARE))
    memory = f"{ours:.0f} MB against {base:.0f} MB, {ours / base:.2f}x"
    report_value("Peak memory at the first sound", memory, ours <= 1.8 * base, "at most 1.8x")
    report_value("Files written", len(written), not written, "none")


if __name__ == "__main__":
    main()
