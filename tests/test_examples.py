"""The programs in examples/ run, and find what they should."""

import json
import runpy
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_tutors_interval_holds_the_truth():
    example = runpy.run_path(str(EXAMPLES / "judge_a_tutor.py"))
    assert example["found"]["low"] < example["truth"] < example["found"]["high"]
    assert example["found"]["verdict"] == "better"


def test_the_pendulum_is_timed_from_its_history():
    example = runpy.run_path(str(EXAMPLES / "time_a_pendulum.py"))
    assert example["at_last"] < example["at_first"] / 3


def test_a_d3rlpy_policy_is_judged_beside_ours(sepsis, ward, ward_run, monkeypatch):
    sepsis("export", ward_run, ward, "--out", "exported")
    monkeypatch.setattr(sys, "argv", ["example", "exported", "cql.csv", "50"])
    runpy.run_path(str(EXAMPLES / "d3rlpy_policy.py"))
    sepsis("evaluate", ward, "--policy", ward_run, "cql.csv", "--out", "judged")
    results = json.loads(Path("judged/results.json").read_text())
    assert [each["name"] for each in results["policies"]] == ["sage-bcq", "cql"]
    assert results["stays"] == 18
