import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def command(out):
    settings = [
        "cohort.episodes=2000",
        "encoders.sage.trainer.max_steps=600",
        "learners.bcq.trainer.max_epochs=10",
    ]
    return [sys.executable, "-m", "sepsis", "run", "quickstart", "--out", out, "--set", *settings]


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one():
    start = time.monotonic()
    subprocess.run(command("unbroken"), check=True)
    duration, moments, kills = time.monotonic() - start, random.Random(0), 0
    while not Path("killed/results.json").exists():
        try:
            subprocess.run(
                command("killed"),
                check=True,
                timeout=moments.uniform(0.1, 0.3 + 0.04 * kills) * duration,
            )
        except subprocess.TimeoutExpired:
            kills += 1
    assert kills >= 3
    for name in ("results.json", "encoders/sage/history.json", "learners/sage-bcq/history.json"):
        assert Path("killed", name).read_text() == Path("unbroken", name).read_text()
