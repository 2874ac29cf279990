"""Logs and tables that no estimate can be trusted on. None may ever be called better."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from sepsis_data.trajectories import Trajectories
from sepsis_eval import CrossFitted, Evaluator
from sepsis_eval.study import World


def assert_refused(headline, cause):
    found = headline.difference()
    assert headline.verdict == "undecided"
    assert found.high - found.low > 0.5
    assert cause in headline.reasons[0]


@pytest.fixture(scope="module")
def null():
    """An evaluator, a log in which drugs do nothing, and its clinicians' true probabilities."""
    world = World("perfusion-null")
    log, cohort = world.log(1200, seed=3)
    usual = world.truth.replay(world.truth.rules["clinicians"], cohort)
    return Evaluator.fit(), log, torch.tensor(usual).float()


def copied(log):
    return log.one_hot(log.actions)


def by_outcome(log, for_survivors, for_the_dead):
    return torch.where(log.survived[log.stay, None] == 1, for_survivors, for_the_dead)


@pytest.mark.parametrize(
    ("cheat", "cause"),
    [
        (lambda log, b: copied(log), "logged action"),
        (lambda log, b: (copied(log) + b) / 2, "logged action"),
        (lambda log, b: log.one_hot((log.actions - 5).clamp(min=0)), "logged action"),
        (lambda log, b: by_outcome(log, copied(log), copied(log).roll(1, 1)), "logged action"),
        (
            lambda log, b: by_outcome(
                log, b.lerp(copied(log), (log.stay[:, None] % 8 == 0) * 1.0), b
            ),
            "logged action",
        ),
        (lambda log, b: by_outcome(log, b, b.roll(5, 1)), "outcome"),
    ],
)
def test_a_table_made_with_hindsight_is_not_judged(null, cheat, cause):
    evaluator, log, usual = null
    [headline] = evaluator.headlines(log, [cheat(log, usual)])
    assert_refused(headline, cause)
    assert np.isnan(headline.estimate().value)


def test_honest_tables_are_not_accused(null):
    evaluator, log, usual = null
    tables = [usual, log.one_hot(usual.argmax(1)), log.one_hot(log.previous_actions.clamp(min=0))]
    assert [each.reasons for each in evaluator.headlines(log, tables)] == [()] * 3


def test_a_copy_of_the_logged_action_gets_no_figure_from_any_estimator(null):
    evaluator, log, usual = null
    results = evaluator.judge(log, {"copy": copied(log), "usual": usual}, fqe=False)
    row, [contrast] = results["policies"][0], results["contrasts"]
    assert {each["value"] for each in [row, contrast, *row["estimates"].values()]} == {None}
    assert contrast["low"] < 0 < contrast["high"]


def test_peeking_is_seen_where_it_leaves_the_action_and_the_outcome_untold():
    generator = torch.Generator().manual_seed(0)
    actions, survived = torch.randint(2, (2, 2000), generator=generator)
    features = torch.randn(2000, 3, generator=generator)
    log = Trajectories.of(features, actions, torch.ones_like(actions), 2, survived)
    [headline] = Evaluator.fit().headlines(log, [by_outcome(log, copied(log), 1 - copied(log))])
    assert_refused(headline, "hindsight")


def draws(seed):
    generator = torch.Generator().manual_seed(seed)
    return partial(torch.randn, generator=generator), partial(torch.bernoulli, generator=generator)


def one_decision(features, actions, survived):
    return Trajectories.of(features, actions.long(), torch.ones(len(actions)).long(), 2, survived)


def test_hindsight_is_seen_behind_an_honest_rule():
    normal, coin = draws(0)
    x = (normal(600, 1, 4) + 0.5 * normal(600, 6, 4)).flatten(0, 1)
    actions, survived = coin(x[:, 0].sigmoid()).long(), coin(torch.full((600,), 0.7))
    log = Trajectories.of(x, actions, torch.full((600,), 6), 2, survived)
    rule, cheat = log.one_hot((x[:, 1] > 0).long()), by_outcome(log, copied(log), 1 - copied(log))
    mixed = [rule.lerp(cheat, coin(torch.full((3600, 1), share))) for share in (0.1, 0.4)]
    honest, *cheats = Evaluator.fit().headlines(log, [rule, *mixed, rule.lerp(cheat, 0.3)])
    assert honest.reasons == ()
    for headline in cheats:
        assert_refused(headline, "hindsight")


def test_a_cure_and_a_rule_of_risk_are_not_taken_for_hindsight():
    normal, coin = draws(0)
    x, actions = normal(600, 20), coin(torch.full((600,), 0.5))
    cured = one_decision(x, actions, coin(0.03 + 0.47 * actions))
    [everyone] = Evaluator.fit().headlines(cured, [torch.tensor([0.0, 1]).expand(600, 2)])
    assert everyone.verdict == "better"
    is_extreme = x[:, 0].abs() > 1.2
    log = one_decision(x, actions, coin(0.9 - 0.4 * is_extreme))
    assert Evaluator.fit().headlines(log, [log.one_hot(is_extreme.long())])[0].reasons == ()


def test_a_contraindication_is_not_overruled_by_other_patients():
    normal, coin = draws(0)
    x = normal(2000, 3)
    is_spared = x[:, 0] > 1
    actions = coin(0.5 * ~is_spared)
    log = one_decision(x, actions, coin(0.5 + 0.2 * actions + 0.4 * is_spared))
    policies = [log.one_hot(treated.long()) for treated in (torch.ones(2000), ~is_spared)]
    everyone, the_others = Evaluator.fit().headlines(log, policies)
    assert (everyone.verdict, the_others.verdict) == ("undecided", "better")
    assert "never given" in everyone.reasons[0]


def test_stated_probabilities_are_used_where_there_are_states_too():
    normal, coin = draws(0)
    x, stratum = 1.0 * (normal(2700, 2) > 0), coin(torch.full((2700,), 0.5))
    chances, survived = 0.2 + 0.6 * stratum, coin(0.3 + 0.5 * stratum[2::3])
    log = Trajectories.of(x, coin(chances).long(), torch.full((900,), 3), 2, survived)
    log, evaluator = replace(log, behaviour=torch.stack([1 - chances, chances], 1)), Evaluator.fit()
    [headline] = evaluator.headlines(log, [torch.tensor([0.0, 1]).expand(2700, 2)])
    assert evaluator.case(log).models.states is not None
    assert (headline.verdict, headline.reasons) == ("undecided", ())


def test_a_policy_far_outside_the_data_is_undecided(null):
    evaluator, log, _ = null
    [headline] = evaluator.headlines(log, [log.one_hot(torch.full_like(log.actions, 24))])
    assert_refused(headline, "hardly ever take")


@pytest.mark.parametrize(
    "decide",
    [
        lambda x: (x[:, 0] > 0).long(),
        lambda x: 5 * (x[:, :1] > torch.tensor([-1, -0.3, 0.3, 1])).sum(1) + 2 * (x[:, 1] > 0),
        lambda x: torch.zeros(len(x), dtype=torch.long),
    ],
)
def test_actions_that_follow_from_the_state_give_no_verdict(decide):
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(1500, 6, 4, generator=generator) + torch.randn(1500, 1, 4, generator=generator)
    survived = torch.rand(1500, generator=generator) < (1 - x[:, :, 0].mean(1) ** 2).sigmoid()
    rows = x.flatten(0, 1)
    log = Trajectories.of(rows, decide(rows), torch.full((1500,), 6), 25, survived)
    [headline] = Evaluator.fit().headlines(log, [log.one_hot(torch.ones_like(log.actions))])
    assert_refused(headline, "follow almost wholly from the records")


def test_too_few_deaths_give_no_verdict(null):
    _, log, usual = null
    survived = torch.ones(len(log)).index_fill(0, torch.arange(9), 0)
    [headline] = Evaluator.fit().headlines(replace(log, survived=survived), [usual.roll(5, 1)])
    assert_refused(headline, "A verdict needs")


def test_a_learner_of_pure_noise_is_not_flattered_by_cross_fitting():
    """Each fold's policy takes, in each of 12 kinds of patient, what did best in the others."""
    scores = []
    for seed in range(25):
        generator = torch.Generator().manual_seed(seed)
        kinds, folds = torch.randint(12, (900,), generator=generator), torch.arange(900) % 3
        actions, survived = torch.randint(2, (2, 900), generator=generator)
        log = Trajectories.of(torch.eye(12)[kinds], actions, torch.ones_like(kinds), 2, survived)
        votes = torch.zeros(3, 12).index_put_(
            (folds, kinds), (actions - 0.5) * (survived - 0.5), True
        )
        best = (votes.sum(0) - votes > 0).long()
        own, neighbour = (log.one_hot(best[f, kinds]) for f in (folds, (folds + 1) % 3))
        [headline] = Evaluator.fit().headlines(log, [CrossFitted(own, folds, neighbour)])
        scores.append(headline.estimated.value / headline.estimated.standard_error(log.patients))
    assert abs(np.mean(scores)) < 0.5
    assert np.std(scores) < 1.25
