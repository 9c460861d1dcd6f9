"""Import to first sound in a new process, against a bare `import numba`.

The clock starts after Python itself has, and stops when offline output holds the sound of a WAV file.
"""

import os
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

from harness import alternate, report_within

BARE = "import numba"
FIRST_SOUND = """
from audio_ecs import AudioSystem, OfflineOutput
audio = AudioSystem(OfflineOutput())
audio.play("sound.wav")
assert audio.render(1 / 60).any()
"""


def seconds_in_new_process(code: str, folder: Path, cache: str) -> float:
    # Both sides get bytecode, as an install has, whether or not this checkout does.
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    program = f"import time\nstart = time.perf_counter()\n{code}\nprint(time.perf_counter() - start)"
    result = subprocess.run([sys.executable, "-c", program], cwd=folder, env=environment, capture_output=True)
    if result.returncode:
        raise RuntimeError(result.stderr.decode())
    return float(result.stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with wave.open(str(folder / "sound.wav"), "wb") as file:
            file.setparams((1, 2, 44_100, 0, "NONE", ""))
            file.writeframes(b"\x00\x20" * 22_050)
        caches = [name]

        def bare() -> float:
            return seconds_in_new_process(BARE, folder, name)

        def warm() -> float:
            return seconds_in_new_process(FIRST_SOUND, folder, caches[-1])

        def cold() -> float:
            caches.append(tempfile.mkdtemp(dir=folder))
            return warm()

        timings = alternate(cold, bare, rounds=3, steps_a_round=1)
        report_within("Import to first sound, warm cache", *alternate(warm, bare, steps_a_round=1), target=4)
        report_within("Import to first sound, cold cache", *timings, target=50)


if __name__ == "__main__":
    main()
