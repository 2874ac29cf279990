from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.importance import ESTIMATORS, bootstrap_estimates, point_estimate
from sepsis_eval.intervals import Bootstrap
from sepsis_eval.sums import Summands, Sums
from sepsis_eval.weights import Weighted

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
lengths = st.lists(st.integers(1, 20), min_size=1, max_size=12)


def textbook(log, policy, q, rewards, gamma):
    """The estimators as Thomas and Brunskill write them, on episodes padded to one length."""

    def padded(values, fill):
        table = np.full((len(log), int(log.lengths.max())), fill)
        table[log.stay.numpy(), log.step.numpy()] = values.numpy()
        return table

    rows = torch.arange(len(policy))
    w = padded(policy[rows, log.actions] / log.propensities, 1.0).cumprod(1)
    r, v = padded(rewards, 0.0), padded((policy * q).sum(1), 0.0)
    taken = padded(q[rows, log.actions], 0.0)
    before, discounts = np.c_[np.ones(len(log)), w[:, :-1]], gamma ** np.arange(w.shape[1])
    final, returns = w[:, -1], r @ discounts
    return {
        "is": (final * returns).mean(),
        "pdis": (w * r).mean(0) @ discounts,
        "wis": final @ returns / final.sum(),
        "pdwis": (w / w.sum(0) * r).sum(0) @ discounts,
        "dr": (w * (r - taken) + before * v).mean(0) @ discounts,
        "wdr": (w / w.sum(0) * (r - taken) + before / before.sum(0) * v).sum(0) @ discounts,
        "ess": final.sum() ** 2 / (final**2).sum(),
    }


@quick
@given(lengths, st.integers(0, 99), st.sampled_from([1.0, 0.9]))
def test_packed_stays_give_the_textbook_values(make_log, lengths, seed, gamma):
    log, policy = make_log(lengths, seed=seed)[0], make_log(lengths, seed=seed + 1)[1]
    q, rewards = make_log(lengths, seed=seed + 2)[1], log.observations[:, 0]
    weighted = Weighted.of(log, policy, q, rewards, gamma)
    found = {name: point_estimate(weighted, name) for name in ESTIMATORS}
    assert found == pytest.approx(textbook(log, policy, q, rewards, gamma), rel=1e-4, abs=1e-5)


@quick
@given(lengths, st.integers(0, 99))
def test_counts_stand_for_repeated_stays(make_log, lengths, seed):
    log, policy = make_log(lengths, seed=seed)[0], make_log(lengths, seed=seed + 1)[1]
    drawn = torch.tensor(np.random.default_rng(seed).integers(len(log), size=len(log)))
    counts, rows = np.bincount(drawn, minlength=len(log))[:, None], log.rows(drawn)
    repeated = Weighted.of(log.select(drawn), policy[rows], policy[rows].flip(1))
    for name, estimator in ESTIMATORS.items():
        found = estimator(Sums(Summands(Weighted.of(log, policy, policy.flip(1))), counts * 1.0))
        assert found[0] == pytest.approx(point_estimate(repeated, name))


@quick
@given(lengths)
def test_the_clinicians_own_policy_gets_their_survival(make_log, lengths):
    log, behaviour = make_log(lengths)
    weighted = Weighted.of(log, behaviour)
    assert point_estimate(weighted, "ess") == pytest.approx(len(log))
    for name in ESTIMATORS.keys() - {"ess"}:
        assert point_estimate(weighted, name) == pytest.approx(float(log.survived.mean()), abs=1e-5)


def two_stays(actions, lengths, propensity):
    actions = torch.tensor(actions)
    log = Trajectories.of(
        torch.zeros(len(actions), 1), actions, torch.tensor(lengths), 2, torch.tensor([1, 0])
    )
    return replace(log, propensities=torch.full((len(actions),), propensity))


def test_an_unknown_action_has_a_ratio_of_one():
    log = two_stays([0, UNKNOWN, 1], [2, 1], 0.5)
    weighted = Weighted.of(log, torch.tensor([[0.75, 0.25]] * 3))
    assert point_estimate(weighted, "wis") == pytest.approx(1.5 / (1.5 + 0.5))


def test_a_policy_that_follows_no_stay_has_no_wis():
    weighted = Weighted.of(two_stays([0, 1, 1], [2, 1], 0.5), torch.tensor([[1.0, 0.0]] * 3))
    assert np.isnan(point_estimate(weighted, "wis"))
    assert point_estimate(weighted, "ess") == point_estimate(weighted, "pdwis") == 0


@pytest.mark.parametrize("ratio", [0.01, 100])
def test_long_stays_neither_overflow_nor_vanish(ratio):
    log = two_stays([0] * 1000, [500, 500], 0.005)
    policy = torch.tensor([[0.005 * ratio, 1 - 0.005 * ratio]] * 1000)
    weighted = Weighted.of(log, policy)
    assert all(np.isfinite(point_estimate(weighted, name)) for name in ESTIMATORS)
    for name, expected in {"wis": 0.5, "pdwis": 0.5, "wdr": 0.5, "ess": 2}.items():
        assert point_estimate(weighted, name) == pytest.approx(expected)


def test_a_bootstrap_interval_of_wis_has_the_width_that_theory_gives(make_log):
    log, policy = make_log([1, 2] * 1500)
    weighted = Weighted.of(log, (policy + 1) / 4)
    wis = bootstrap_estimates(weighted, Bootstrap(log.patients.numpy()))["wis"]
    shares = weighted.final_weights / weighted.final_weights.sum()
    error = np.linalg.norm(shares * (weighted.returns - wis.value))
    assert wis.high - wis.low == pytest.approx(2 * 1.96 * error, rel=0.1)
