"""Run the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

NAMES = ["graph", "bcq", "learners", "encoders", "ope", "ope_scale", "cohort", "triplet"]
NAMES += ["trials", "longitudinal"]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
