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


def treating_all(model, survived, treated, steps=1):
    """The first few stays were treated at their last step, and the policy would treat all so."""
    actions = torch.zeros(STAYS, steps, dtype=torch.long)
    actions[:treated, -1] = 1
    x = torch.randn(STAYS * steps, 1, generator=torch.Generator().manual_seed(0))
    log = Trajectories.of(x, actions.flatten(), torch.full((STAYS,), steps), 2, survived)
    policy = log.one_hot(log.is_last.long()).float()
    if model == "counts":
        return Headline(log, *CountModel(Moves(log, log.step.numpy()), 0).differences([policy]))
    behaviour = torch.tensor([1 - 1e-6, 1e-6]).lerp(policy, treated / STAYS)
    chance = torch.full((len(x),), float(survived.float().mean()))
    usual = Predictions(behaviour, chance, chance[:STAYS])
    return Headline(
        log, *NestedMeanModel(log, usual, DoseBasis.fit(behaviour)).differences([policy])
    )


def outcomes(deaths):
    """These die among the first 100, and a tenth of the rest."""
    stays = torch.arange(STAYS)
    return (stays >= deaths) & ((stays < 100) | (stays % 10 > 0))


@pytest.mark.parametrize("model", ["nested", "counts"])
@pytest.mark.parametrize("deaths", [0, 1, 4, 10])
def test_a_small_arms_survival_may_be_as_low_as_by_wilson(model, deaths):
    found = treating_all(model, outcomes(deaths), 100).estimate()
    wilsons = binomtest(100 - deaths, 100).proportion_ci(method="wilson")
    assert found.low == pytest.approx(wilsons.low, abs=0.01)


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
    verdicts = [treating_all(model, each, treated, steps).verdict for each in draws]
    assert np.mean(np.array(verdicts) != "undecided") <= 0.05
