"""Cohorts and runs that earlier releases stored still open, whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from sepsis import load_policy
from sepsis_data.cohort import Cohort

STORED = sorted((Path(__file__).parent / "formats").iterdir())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_gives_its_advice_and_finishes(sepsis, stored):
    """The run was stored trained, but not yet judged."""
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    advice = pd.read_parquet("advice.parquet")
    again = load_policy("run").recommend(Cohort.load("cohort"))
    pd.testing.assert_frame_equal(again[advice.columns], advice)
    sepsis("run", "run/recipe.yaml", "--out", "run")
    assert json.loads(Path("run/results.json").read_text())["stays"] == 6
