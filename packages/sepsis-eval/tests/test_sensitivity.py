from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from sepsis_data.trajectories import Trajectories
from sepsis_eval import Estimate, Evaluator
from sepsis_eval.diagnostics import calibration_bins, self_check
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.headline import Headline
from sepsis_eval.sensitivity import Confounding, e_value

NAMES = ["severity", "kind", "noise"]


@pytest.fixture(scope="module")
def log():
    """One decision. The severe are treated and die more. It adds 0.2 in one kind of patient."""
    generator = torch.Generator().manual_seed(0)
    x = torch.rand(12_000, 3, generator=generator) * 2 - 1
    x[:, 1] = x[:, 1].sign()
    actions = torch.bernoulli(0.5 + 0.35 * x[:, 0], generator=generator)
    chances = 0.5 - 0.25 * x[:, 0] + 0.2 * actions * (x[:, 1] > 0)
    survived = torch.bernoulli(chances, generator=generator)
    return Trajectories.of(x, actions.long(), torch.ones(12_000, dtype=torch.long), 2, survived)


def judged(log, names=NAMES, **options):
    arms = {
        name: log.one_hot(torch.full_like(log.actions, a)) for name, a in (("all", 1), ("none", 0))
    }
    return Evaluator.fit().judge(log, arms, fqe=False, features=names, **options)


@pytest.fixture(scope="module")
def results(log):
    kinds = pd.Series(log.observations[:, 1].numpy()).map({-1: "other", 1: "responder"})
    kinds[:20] = "too few"
    telling = pd.Series(range(len(log))) > 0  # Its one large group would give the other away.
    lopsided = pd.Series(log.actions.numpy() == 1) | (pd.Series(range(len(log))) < 8)
    return judged(log, groups={"kind": kinds, "telling": telling, "few on an arm": lopsided})


def test_the_contrast_and_its_risk_ratio_hold_the_truth(results):
    [contrast] = results["contrasts"]
    assert (contrast["first"], contrast["second"]) == ("all", "none")
    assert 0.07 < contrast["low"] < 0.1 < contrast["high"] < 0.13
    assert 0.74 < contrast["risk_ratio"]["low"] < 0.4 / 0.5 < contrast["risk_ratio"]["high"] < 0.86


def test_a_risk_ratio_near_zero_agrees_with_the_difference(log):
    few = log.select(torch.arange(200))
    usual = Headline(few, Difference.zero(200, 2))
    risk = 1 - usual.clinicians.value
    cure = Headline(few, replace(usual.estimated, value=risk - 0.02, allowance=0.05))
    found = cure.contrast(usual)
    assert found["low"] > 0 == found["risk_ratio"]["low"]
    # By hand: d^2 = 1.96^2 (variance + slope d), and the allowance adds in squares.
    r = found["risk_ratio"]["high"]
    variance = (1 - r) ** 2 * risk * (1 - risk) / 200
    d = ((r * risk - 0.02) ** 2 - (1.96 * 0.05) ** 2) ** 0.5
    slope = (1 - r) * (1 - 2 * risk) / (200 + 1.96**2)
    assert r < 1 and d == pytest.approx(1.96 * (variance + slope * d) ** 0.5, rel=1e-3)
    assert usual.contrast(usual)["risk_ratio"] == {"value": 1, "low": 1, "high": 1}


def test_subgroups_set_two_arms_against_each_other(results):
    other, responder = rows = results["subgroups"]
    assert [(row["group"], row["against"]) for row in rows] == [
        ("other", "none"),
        ("responder", "none"),
    ]
    assert -0.05 < other["low"] < 0 < other["high"] < 0.05
    assert 0.15 < responder["low"] < 0.2 < responder["high"] < 0.25


def test_subgroups_are_otherwise_against_the_clinicians(log):
    kinds = pd.Series(log.observations[:, 1].numpy()).map({-1: "other", 1: "responder"})
    policies = {"all": torch.ones_like(log.actions), "some": (log.observations[:, 2] > 0).long()}
    tables = {name: log.one_hot(actions) for name, actions in policies.items()}
    results = Evaluator.fit().judge(log, tables, fqe=False, groups={"kind": kinds})
    rows = {row["group"]: row for row in results["subgroups"]}
    assert [row["against"] for row in rows.values()] == [None, None]
    assert -0.03 < rows["other"]["low"] < 0 < rows["other"]["high"] < 0.03
    assert 0.07 < rows["responder"]["low"] < 0.1 < rows["responder"]["high"] < 0.13


def test_the_foretold_shift_is_what_hiding_the_feature_does(log, results):
    blind = judged(replace(log, observations=log.observations[:, 1:]), NAMES[1:])
    for seeing, row in zip(results["policies"], blind["policies"], strict=True):
        strongest, ranged = seeing["sensitivity"]["hidden"][0], seeing["sensitivity"]
        shift = row["difference"]["value"] - seeing["difference"]["value"]
        assert strongest["feature"] == "severity"
        assert abs(shift) > 0.04
        assert strongest["shift"] == pytest.approx(shift, rel=0.25)
        assert ranged["low"] < row["difference"]["value"] < ranged["high"]
        assert 0.3 < ranged["times_strongest"] < 1


def test_a_confounder_is_as_strong_in_categories_or_in_copies(log, results):
    severity, rest = log.observations[:, :1], log.observations[:, 1:]
    bands = torch.eye(5)[((severity[:, 0] + 1) * 2.5).long()]
    codings = {
        "band": (bands, [f"band={i}" for i in range(5)]),
        "sbp and map": (torch.cat([severity, severity + 0.01 * rest[:, 1:]], 1), ["sbp", "map"]),
    }
    plain = results["policies"][0]["sensitivity"]["hidden"][0]
    behaviour = torch.full((len(log), 2), 0.5)
    for name, (columns, names) in codings.items():
        coded = replace(log, observations=torch.cat([columns, rest], 1))
        strongest = Confounding.fit(coded, behaviour, [*names, *NAMES[1:]]).strongest[0]
        assert strongest.feature == name
        assert strongest.strength == pytest.approx(plain["strength"], rel=0.1)


def test_the_adjustment_balances_the_confounder(results):
    first = results["balance"][0]
    assert first["feature"] == "severity"
    assert first["before"] == pytest.approx(0.35 / 3**0.5 / 0.5, abs=0.02)
    assert first["after"] < first["before"] / 10


def test_stated_probabilities_undo_a_confounder_that_is_hidden(log):
    chances = 0.5 + 0.35 * log.observations[:, 0]
    stated = replace(
        log, observations=log.observations[:, 1:], behaviour=torch.stack([1 - chances, chances], 1)
    )
    found = judged(stated, NAMES[1:])
    assert found["contrasts"][0]["low"] < 0.1 < found["contrasts"][0]["high"]
    assert found["behaviour"]["model"] == "known"
    assert found["policies"][0]["sensitivity"] is None


def test_the_e_value_is_vanderweele_and_dings():
    # Mortality of 0.39 against at most 0.10 is their example's risk ratio of 3.9.
    assert e_value(Estimate(0.32, 0.29, 0.35), clinicians=0.61) == pytest.approx(7.26, abs=0.005)
    assert e_value(Estimate(-0.32, -0.35, -0.29), clinicians=0.9) == pytest.approx(7.26, abs=0.005)
    assert e_value(Estimate(0.1, -0.01, 0.2), clinicians=0.6) == 1


def test_the_self_check_sees_a_miss_in_the_bands_that_the_mean_hides(make_log):
    risks = np.linspace(0.3, 0.9, 2000)
    survived = torch.tensor(np.random.default_rng(0).random(2000) < risks).float()
    log = replace(make_log([1] * 2000)[0], survived=survived)
    assert self_check(risks, log)["passed"]
    reversed_ = self_check(risks[::-1], log)
    assert reversed_["low"] < reversed_["predicted"] < reversed_["high"]
    assert not reversed_["passed"]


def test_calibration_bins_show_overconfidence(make_log):
    log, truth = make_log([5] * 3000)
    for table, is_right in ((truth, True), ((2 * truth.log()).softmax(1), False)):
        bins = calibration_bins(table, log.actions, log.patients[log.stay])
        assert sum(each["count"] for each in bins) == table.numel()
        assert all(abs(each["predicted"] - each["observed"]) < 0.05 for each in bins) == is_right
