"""Use by group, the rule of whom a policy treats, and concordance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sepsis_data.actions import ActionSpace, Levels
from sepsis_data.trajectories import Trajectories
from sepsis_eval.analyses.concordance import concordance, naive_policies
from sepsis_eval.analyses.subgroups import subgroups
from sepsis_eval.analyses.usage import Dosing, steps_so_far, usage

SPACE = ActionSpace(3, {"steroid": 3}, {"steroid": Levels([100], [0, 50, 300], "mg")})
DOSING = Dosing.of(SPACE)["steroid"]


def one_step_stays(actions, survived=None, n_actions=3):
    actions = torch.as_tensor(actions)
    survived = None if survived is None else torch.as_tensor(survived)
    lengths = torch.ones_like(actions)
    return Trajectories.of(torch.zeros(len(actions), 1), actions, lengths, n_actions, survived)


def always(row, log):
    return torch.tensor(row).expand(len(log.actions), -1)


def test_use_by_hand():
    log = one_step_stays([0] * 24 + [1] * 12 + [2] * 12 + [-1] * 5 + [0] * 11)
    groups = pd.Series(["shock"] * 53 + ["none"] * 11)
    table = usage(always([0.2, 0.8, 0], log), log, groups, DOSING)
    columns = ["patients", "clinicians_treated", "clinicians_dose", "policy_treated", "policy_dose"]
    assert table.loc["shock", columns].tolist() == pytest.approx([48, 0.5, 87.5, 0.8, 40])
    assert table.loc["none", columns].tolist() == pytest.approx([11, 0, 0, 0.8, 40])


def test_each_drug_of_a_grid_has_its_own_levels():
    levels = {"fluid": Levels([], [0, 500], "mL"), "steroid": Levels([100], [0, 50, None], "mg")}
    found = Dosing.of(ActionSpace(6, {"fluid": 2, "steroid": 3}, levels))
    policy = torch.tensor([[0, 0.5, 0, 0, 0.25, 0.25]])
    assert found["fluid"].by_level(policy).tolist() == [[0.5, 0.5]]
    assert found["steroid"].by_level(policy).tolist() == [[0, 0.75, 0.25]]
    assert found["steroid"].doses.tolist() == [0, 50, 100]


def test_a_small_group_cannot_be_had_from_the_total():
    log = one_step_stays([0] * 100)
    groups = pd.Series(["most"] * 90 + ["few"] * 10)
    assert usage(always([1.0, 0, 0], log), log, groups, DOSING).empty


@pytest.mark.parametrize(
    ("actions", "shown"),
    [([0] * 50 + [1] * 10, []), ([0] * 50 + [1] * 20 + [2] * 3, ["treated", "0"])],
)
def test_what_clinicians_gave_to_a_few_is_withheld(actions, shown):
    log = one_step_stays(actions)
    table = usage(always([1.0, 0, 0], log), log, pd.Series(["all"] * len(log)), DOSING)
    known = table.filter(like="clinicians").dropna(axis=1)
    assert list(known) == [f"clinicians_{name}" for name in shown]


def test_many_stays_of_one_patient_are_no_group():
    log = replace(one_step_stays([0] * 50), patients=torch.arange(50) % 10)
    assert usage(always([1.0, 0, 0], log), log, pd.Series(["all"] * 50), DOSING).empty


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 9), min_size=11, max_size=40), st.integers(1, 9))
def test_the_steps_take_in_every_decision_and_none_is_small(make_log, lengths, most):
    log, policy = make_log(lengths)
    table = usage(policy, log, steps_so_far(log, most), DOSING)
    assert table["decisions"].sum() == sum(lengths)
    assert table["patients"].min() >= 11
    assert table.index.tolist() == list(range(1, min(most, sorted(lengths)[-11]) + 1))


def test_a_planted_rule_is_found_in_clinical_units():
    rng = np.random.default_rng(0)
    features = pd.DataFrame({"lactate": rng.integers(0, 6, 500), "age": rng.normal(60, 9, 500)})
    features = features.assign(never=np.nan)
    treated, patients = (features["lactate"] > 2).to_numpy(dtype=float), np.arange(500)
    expected = np.where(treated, "lactate over 2.5", "lactate up to 2.5")
    assert subgroups(features, treated, patients).tolist() == expected.tolist()
    assert subgroups(features, np.full(500, 0.3), patients).isna().all()
    assert subgroups(features, treated, patients % 10).isna().all()


def test_concordance_by_hand():
    # The policy withholds from the first 40, of whom the clinicians treat 20, and treats the rest.
    actions = [0] * 20 + [1] * 20 + [2] * 20 + [1] * 20 + [-1] * 7
    died = np.concatenate([np.arange(20) < deaths for deaths in (2, 8, 4, 6)] + [np.ones(7, bool)])
    log = one_step_stays(actions, ~died)
    table = concordance(log.one_hot(torch.tensor([0] * 40 + [2] * 47)), log)
    values = table[["concordant", "discordant", "difference"]].map(lambda each: each["value"])
    assert table.index.tolist() == ["all", "withholds", "treats"]
    assert values.to_numpy() == pytest.approx(
        np.array([[0.15, 0.35, -0.2], [0.1, 0.4, -0.3], [0.2, 0.3, -0.1]])
    )
    assert table["agreement"].tolist() == [0.5] * 3


def test_never_treating_looks_good_where_a_helpful_drug_goes_to_the_sick():
    rng = np.random.default_rng(0)
    is_sick = rng.random(3000) < 0.5
    treated = rng.random(3000) < np.where(is_sick, 0.9, 0.1)
    died = rng.random(3000) < 0.15 + 0.4 * is_sick - 0.1 * treated
    log = one_step_stays(treated * 1, ~died, n_actions=2)
    never, random = (concordance(each, log).loc["all"] for each in naive_policies(log).values())
    assert never["difference"]["high"] < -0.1
    assert random["difference"]["low"] < 0 < random["difference"]["high"]
    # Wald's interval for two independent shares.
    variance = sum(died[side].var() / side.sum() for side in (treated, ~treated))
    width = never["difference"]["high"] - never["difference"]["low"]
    assert width == pytest.approx(2 * 1.96 * variance**0.5, rel=0.1)


def test_concordance_needs_eleven_patients_a_side_and_is_never_certain():
    few, enough = (one_step_stays([0] * 30 + [1] * others) for others in (10, 11))
    assert concordance(always([1.0, 0, 0], few), few).empty
    row = concordance(always([1.0, 0, 0], enough), enough).loc["all"]
    assert row["discordant"]["high"] > 0.2
    assert row["difference"]["low"] < -0.2
