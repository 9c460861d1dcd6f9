"""Run every speed benchmark, each in a process of its own, and print the rows of docs/performance.md."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = "mixing steering crowds scaling playing loading scene_files startup latency reverb_quality soak"

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS.split():
        print(f"\n{name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
