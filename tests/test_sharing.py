"""Outside private/ there is no patient's value or category, and no figure of under 11."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from sepsis import evaluate, load_policy
from sepsis.report.sharing import _withhold_small_shares
from sepsis_eval import importance


def both(folder):
    places = (Path(folder), Path(folder, "private"))
    return [json.loads((place / "results.json").read_text()) for place in places]


def numbers(content):
    if isinstance(content, dict | list):
        values = content.values() if isinstance(content, dict) else content
        return [number for each in values for number in numbers(each)]
    return [content] if isinstance(content, float) else []


def test_a_verdict_on_a_few_patients_is_private(ward_run):
    shared, whole = both(ward_run)
    assert (whole["patients"], shared.keys() - whole.keys()) == (9, {"withheld"})
    assert numbers(shared) == list(whole["encoders"]["sage"].values())
    survival = f"{whole['clinicians']['value']:.1%}"
    assert survival in (ward_run / "private/report.html").read_text()
    assert survival not in (ward_run / "report.html").read_text()
    assert "wis" not in (ward_run / "learners/sage-bcq/history.json").read_text()
    assert not numbers(json.loads((ward_run / "choice/choice.json").read_text()))


def test_a_rule_that_changes_a_few_patients_tells_nothing_of_them(sepsis):
    rng, stays = np.random.default_rng(0), np.arange(200).repeat(2)
    table = pd.DataFrame({"stay": stays, "step": [0, 1] * 200, "map": rng.normal(60, 3, 400)})
    table["age"], table["died"] = np.where(stays < 3, 99, 40 + stays % 30), stays % 3 == 0
    table["vasopressor"] = np.where(stays < 5, 0.5, rng.choice([0, 0.1], 400))
    table.to_csv("table.csv", index=False)
    Path("old.yaml").write_text("rules: [{when: age > 90, vasopressor: 0}]")
    analyses = "[usage, jumps, bound, concordance]"
    options = ["--bins", "{vasopressor: [0.3]}", "--analyses", analyses, "--out", "out"]
    sepsis("evaluate", "table.csv", "--policy", "old.yaml", *options)
    shared, whole = both("out")
    assert whole["clinicians"]["actions"][2] == pytest.approx(10 / 400)
    assert shared["clinicians"]["actions"] == [None] * 3
    assert whole["policies"][0]["diagnostics"]["agreement"] == pytest.approx(1 - 6 / 400)
    assert not numbers([shared["policies"][0][key] for key in ("difference", "diagnostics", "ess")])
    assert all(c["policies"]["old"] in (None, c["clinicians"]) for c in shared["bedside"]["checks"])
    assert shared["analyses"]["usage"]["drugs"][0]["overall"][0]["policy_treated"] is None
    assert shared["analyses"]["concordance"]["policies"]["old"] == []
    assert whole["analyses"]["usage"]["drugs"][0]["overall"][0]["policy_treated"] > 0
    assert Path("out/private").stat().st_mode & 0o077 == 0


def test_fit_leaves_a_config_where_it_logs_alone(sepsis, ward):
    Path("config.yaml").write_text("mine")
    settings = [f"--data.source={ward}", "--trainer.logger=false", "--trainer.max_epochs=1"]
    sepsis("fit", "--config", "encoders/ae.yaml", *settings)
    assert Path("config.yaml").read_text() == "mine"
    assert "max_epochs: 1" in Path("config-1.yaml").read_text()


def test_no_shared_file_has_one_patients_value_or_category(run_tiny, ward):
    table, rng = pd.read_csv(ward), np.random.default_rng(0)
    stay = pd.factorize(table["stay"])[0]
    table["number"] = rng.integers(10**6, 10**7, 120)[stay] + 0.123
    table["job"] = np.array(["astronaut", "bishop", *["clerk", "nurse"] * 59])[stay]
    table["level"] = np.where(stay == 5, 4321.875, np.nan)
    table["fluid"] = rng.uniform(10, 900, len(table)).round(5)
    table.assign(patient=stay).to_csv("table.csv", index=False)
    settings = ["scaling=range", "cohort.keep=[number]", "analyses.relevance={trees: 2, stays: 12}"]
    run_tiny("quickstart", Path("run"), *settings, data="table.csv")
    values = [*table["number"].unique(), *table["fluid"], 4321.875]
    secrets = ["astronaut", "bishop", *(f"{each:.10g}" for each in values), "stay-70"]
    for path in Path("run").rglob("*.*"):
        if "private" not in path.parts and path.suffix in (".ckpt", ".json", ".html", ".yaml"):
            is_binary = path.suffix == ".ckpt"
            text = repr(torch.load(path).get("CohortData")) if is_binary else path.read_text()
            assert not [each for each in secrets if each in text], path
    policy = load_policy("run")
    assert "job=nurse" in policy.preparation.static
    assert len(policy.recommend(table)) == len(table)


def test_no_figure_tells_of_the_few_who_were_treated_as_a_policy_would(monkeypatch):
    monkeypatch.setitem(importance.ESTIMATORS, "own", lambda sums: importance.weighted(sums) / 2)
    monkeypatch.setitem(importance.TITLES, "own", "Half of WIS")
    rng = np.random.default_rng(0)
    trial = pd.DataFrame({"age": rng.integers(40, 80, 400), "action": [0, 1] * 197 + [2] * 6})
    Path("rule.yaml").write_text("rules: [{action: 2}]")
    policies = {"rare": np.eye(3)[[2] * 400], "common": np.eye(3)[[0] * 400], "rule": "rule.yaml"}
    evaluate(trial.assign(died=rng.random(400) < 0.3), policies, out="out")
    (rare, common, rule), (whole, *_) = (each["policies"] for each in both("out"))
    for key in ("agreement", "stays_followed"):
        assert (rare["diagnostics"][key], whole["diagnostics"][key]) == (None, pytest.approx(0.015))
    assert rare["ess"] is rare["estimates"]["wis"]["value"] is None
    assert rule["estimates"]["wis"]["value"] is None
    assert whole["estimates"]["own"]["value"] == whole["estimates"]["wis"]["value"] / 2
    telling = [rare["diagnostics"][key] for key in ("disagreement", "lower_bounds")]
    assert not numbers([rare["estimates"]["own"], telling])
    assert None not in (whole["ess"], common["value"])
    assert common["diagnostics"]["agreement"] == pytest.approx(197 / 400)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_no_estimate_gives_the_outcomes_of_an_arm_of_a_few(order):
    rng = np.random.default_rng(0)
    trial = pd.DataFrame({"age": rng.integers(40, 80, 400), "action": [1, 2] * 197 + [0] * 6})
    arms = {f"arm {n}": np.eye(3)[[n] * 400] for n in order}
    evaluate(trial.assign(died=rng.random(400) < 0.3), arms, out="out")
    shared, whole = both("out")
    rare, common = (shared["policies"][order.index(n)] for n in (0, 1))
    for row in (rare, *shared["baselines"][:2]):  # Three times "random", less two arms, is it.
        assert not numbers([row[key] for key in ("value", "difference", "estimates", "risk_ratio")])
    assert not numbers([shared["contrasts"], common["estimates"]["wis"], common["ess"]])
    assert None not in (common["value"], whole["contrasts"][0]["value"])
    assert {row["against"] for row in whole["subgroups"]} == ({None} if order[0] else set())


@pytest.mark.parametrize(
    ("stays_each", "steps", "patients"), [(2, [0, 1], 6), (1, [0, 1], 6), (1, [0], 6), (1, [0], 11)]
)
def test_the_few_are_patients_however_many_stays_and_doses_they_had(stays_each, steps, patients):
    rng, stay = np.random.default_rng(0), np.arange(400).repeat(2)
    table = pd.DataFrame({"stay": stay, "patient": stay // stays_each, "step": [0, 1] * 400})
    is_due = table["step"].isin(steps)
    table["action"] = np.where(is_due & (table["patient"] < patients), 2, rng.integers(2, size=800))
    table["map"], table["died"] = rng.normal(70, 5, 800), stay % 3 == 0
    policy = np.where(is_due.to_numpy()[:, None], [0, 0, 1], [0.5, 0.5, 0])
    evaluate(table, {"rare": policy}, out="out")
    shared, whole = (each["policies"][0] for each in both("out"))
    for row, is_withheld in ((shared, patients < 11), (whole, False)):
        figures = [row["value"], row["estimates"], row["diagnostics"]["lower_bounds"]]
        assert (not numbers(figures)) == is_withheld


@pytest.mark.parametrize(
    ("counts", "hidden"),
    [([1, 90, 200, 300, 409], [0, 1]), ([0, 3, 4, 93, 900], [1, 2, 3]), ([0, 0, 11, 89, 900], [])],
)
def test_a_small_band_of_overlap_takes_only_enough_others_with_it(counts, hidden):
    diagnostics = {"agreement": 0.5, "overlap": [each / 1000 for each in counts], "rare_actions": 0}
    _withhold_small_shares(diagnostics, 1000)
    assert [i for i, share in enumerate(diagnostics["overlap"]) if share is None] == hidden
    assert (diagnostics["rare_actions"] is None) == bool(hidden)
