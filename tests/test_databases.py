"""From a database's raw files to a verdict and advice."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

FAKE_MIMIC = Path(__file__).parents[1] / "packages/sepsis-data/tests/databases/fake_mimic.py"


@pytest.fixture(scope="module")
def mimic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw") / "mimic"
    subprocess.run([sys.executable, FAKE_MIMIC, folder], check=True)
    return folder


def test_cohort_says_who_was_left_out(sepsis, mimic, capsys):
    sepsis("cohort", mimic, "--out", "cohort", "--step_hours", "2")
    manifest, printed = json.loads(Path("cohort/cohort.json").read_text()), capsys.readouterr().out
    assert manifest["settings"]["step_hours"] == 2
    assert all(f"{n} left out: {rule}" in printed for rule, n in manifest["exclusions"].items())
    assert f"{manifest['stays']} stays kept" in printed
    assert Path("cohort/cohort.html").exists()


def test_what_is_charted_later_leaves_earlier_states_as_they_were(
    sepsis, refusal, run_tiny, mimic, tmp_path
):
    results = run_tiny("quickstart", tmp_path / "run", "cohort.step_hours=2", data=mimic)
    assert results["policies"][0]["verdict"] == "undecided"
    assert results["policies"][0]["true_value"] is None

    changed = shutil.copytree(mimic, tmp_path / "changed")
    (path,) = changed.glob("icu/chartevents*")
    chart, stays = pd.read_csv(path), pd.read_csv(next(changed.glob("icu/icustays*")))
    admitted = chart["stay_id"].map(stays.set_index("stay_id")["intime"])
    is_later = pd.to_datetime(chart["charttime"]) - pd.to_datetime(admitted) > pd.Timedelta(
        hours=15
    )
    chart.assign(valuenum=chart["valuenum"] * (1 + 0.05 * is_later)).to_csv(path, index=False)
    for data, out in [(mimic, "before"), (changed, "after")]:
        sepsis("export", "run", data, "--out", out)
    before, after = (
        pd.read_parquet(f"{out}/steps.parquet").filter(like="z_") for out in ("before", "after")
    )
    is_early = pd.read_parquet("run/private/cohort/steps.parquet")["hours"] <= 15
    assert is_early.any()
    assert before[is_early].equals(after[is_early])
    assert not before.equals(after)

    sepsis("cohort", mimic, "--out", "four-hourly")
    assert "2 hours" in refusal("recommend", "run", "four-hourly", "--out", "advice.csv")


def test_a_truncated_file_is_named_and_leaves_no_output(refusal, mimic, tmp_path):
    (path,) = shutil.copytree(mimic, tmp_path / "cut").glob("icu/chartevents*")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "chartevents" in refusal("cohort", "cut", "--out", "out")
    assert "chartevents" in refusal("run", "quickstart", "--data", "cut", "--out", "out")
    assert not Path("out").exists()
