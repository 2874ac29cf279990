"""A few patients who all survived are no proof that their treatment saves lives."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import binomtest

from sepsis_data.trajectories import Trajectories
from sepsis_eval.estimators.chain import Moves
from sepsis_eval.estimators.counts import CountModel
from sepsis_eval.estimators.nested_mean import NestedMeanModel
from sepsis_eval.headline import Headline
from sepsis_rl.doses import DoseBasis
from sepsis_rl.nuisance import Predictions

STAYS = 2000


def judged(model, log, policies, behaviour):
    if model == "counts":
        fitted = CountModel(Moves(log, log.step.numpy()), 0)
    else:
        chance = torch.full((len(behaviour),), float(log.survived.float().mean()))
        usual = Predictions(behaviour, chance, chance[:STAYS])
        fitted = NestedMeanModel(log, usual, DoseBasis.fit(behaviour))
    return [Headline(log, each) for each in fitted.differences(policies)]


def treating_all(model, survived, treated, lengths=1, step=0):
    """The first few stays were treated at that step, and the policy would treat all so."""
    lengths = torch.as_tensor(lengths).expand(STAYS)
    x = torch.randn(int(lengths.sum()), 1, generator=torch.Generator().manual_seed(0))
    actions = torch.zeros(len(x), dtype=torch.long)
    actions[(lengths.cumsum(0) - lengths)[:treated] + step] = 1
    log = Trajectories.of(x, actions, lengths, 2, survived)
    policy = log.one_hot((log.step == step).long()).float()
    behaviour = torch.tensor([1 - 1e-6, 1e-6]).lerp(policy, treated / STAYS)
    return judged(model, log, [policy], behaviour)[0]


def two_arms(model, survived, sizes):
    actions = torch.tensor([1, 2, 0]).repeat_interleave(torch.tensor([*sizes, STAYS - sum(sizes)]))
    x = torch.randn(STAYS, 1, generator=torch.Generator().manual_seed(0))
    log = Trajectories.of(x, actions, torch.ones_like(actions), 3, survived)
    arms = [torch.eye(3)[[arm] * STAYS] for arm in (1, 2)]
    return judged(model, log, arms, (actions.bincount() / STAYS).repeat(STAYS, 1))


def wilson_low(survivors, patients):
    return binomtest(survivors, patients).proportion_ci(method="wilson").low


def outcomes(deaths):
    """These die among the first 100, and a tenth of the rest."""
    stays = torch.arange(STAYS)
    return (stays >= deaths) & ((stays < 100) | (stays % 10 > 0))


@pytest.mark.parametrize("model", ["nested", "counts"])
@pytest.mark.parametrize("deaths", [0, 1, 4, 10])
def test_a_small_arms_survival_may_be_as_low_as_by_wilson(model, deaths):
    found = treating_all(model, outcomes(deaths), 100).estimate()
    slack = 0.04 if model == "counts" else 0.01  # It also allows for the other arm's variance.
    assert -slack < found.low - wilson_low(100 - deaths, 100) < 0.01


@pytest.mark.parametrize("sizes", [(20, 20), (12, 40)])
def test_two_small_arms_without_a_death_may_differ_as_much_as_by_newcombe(sizes):
    first, second = two_arms("nested", outcomes(0), sizes)
    gap, doubts = first.gap(second), [1 - wilson_low(size, size) for size in sizes]
    assert [-gap.low, gap.high] == pytest.approx(doubts, abs=0.02)


@pytest.mark.parametrize("model", ["nested", "counts"])
def test_the_gap_between_two_small_arms_holds_the_truth(model):
    chances = torch.tensor([0.99] * 20 + [0.93] * 20 + [0.9] * (STAYS - 40))
    draws = torch.rand(60, STAYS, generator=torch.Generator().manual_seed(0)) < chances
    gaps = [Headline.gap(*two_arms(model, each, (20, 20))) for each in draws]
    assert np.mean([gap.low <= 0.06 <= gap.high for gap in gaps]) >= 0.95


@pytest.mark.parametrize("model", ["nested", "counts"])
def test_the_doubt_is_the_same_whichever_outcome_is_rare_and_whichever_policy_is_first(model):
    lived, died = (treating_all(model, each, 20) for each in (outcomes(0), ~outcomes(0)))
    assert lived.difference().low == pytest.approx(-died.difference().high, abs=1e-3)
    usual = replace(lived, estimated=lived.estimated.scaled(0))
    assert usual.gap(lived).high == pytest.approx(-lived.difference().low)
    assert lived.difference().low < 0
    assert lived.contrast(usual)["risk_ratio"]["high"] > 1


@pytest.mark.parametrize(("model", "steps"), [("nested", 1), ("nested", 3), ("counts", 3)])
@pytest.mark.parametrize(("treated", "survival"), [(6, 0.7), (20, 0.9), (60, 0.97)])
def test_a_rare_treatment_that_does_nothing_seldom_gets_a_verdict(model, steps, treated, survival):
    draws = torch.rand(60, STAYS, generator=torch.Generator().manual_seed(treated)) < survival
    verdicts = [treating_all(model, each, treated, steps, steps - 1).verdict for each in draws]
    assert np.mean(np.array(verdicts) != "undecided") <= 0.05


@pytest.mark.parametrize("model", ["nested", "counts"])
@pytest.mark.parametrize("later", [1.0, 0.5])
def test_nor_does_one_that_is_given_at_a_first_step_which_some_do_not_survive(model, later):
    first, second = torch.rand(2, 60, STAYS, generator=torch.Generator().manual_seed(0))
    verdicts = [
        treating_all(model, goes_on & lives, 20, lengths=1 + goes_on).verdict
        for goes_on, lives in zip(first < 0.9, second < later, strict=True)
    ]
    assert np.mean(np.array(verdicts) == "better") <= 0.05
