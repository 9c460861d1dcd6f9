import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent

# The tests may also be copied out, to try an installed wheel. Then there is nothing to rebuild.
if (CHECKOUT / "build_kernels").is_dir():
    subprocess.run([sys.executable, "-m", "build_kernels"], cwd=CHECKOUT, check=True)

pytest_plugins = ["audio_ecs.testing.fixtures"]
