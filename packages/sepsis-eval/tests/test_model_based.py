from dataclasses import replace

import numpy as np
import pytest
import torch

from sepsis_data.simulators import Simulator
from sepsis_data.trajectories import Trajectories
from sepsis_eval.diagnostics import e_value, self_check
from sepsis_eval.fqe import cross_fit
from sepsis_eval.intervals import Estimate
from sepsis_eval.model_based.moves import Moves
from sepsis_eval.model_based.pooling import pooled
from sepsis_eval.model_based.readings import Counts
from sepsis_eval.prognosis import lambda_returns


def random_world(states, horizon, effect, seed=0):
    """Random dynamics on three actions, in which an action matters as much as `effect` says."""
    rng, size = np.random.default_rng(seed), states + 2
    weights = np.r_[np.full(states, 3 / states), 0.3, 0.6]
    shared, own = rng.dirichlet(weights, (size, 1)), rng.dirichlet(weights, (size, 3))
    transitions = (1 - effect) * shared + effect * own
    transitions[states:] = np.eye(size)[states:, None]
    live, dead = np.arange(size) < states, np.arange(size) == states
    clinicians, names = rng.dirichlet([4] * 3, size), list(map(str, range(size)))
    return Simulator(
        "random",
        transitions,
        live / states,
        live,
        dead,
        horizon,
        clinicians,
        np.eye(size),
        names,
        0,
    )


def logged(world, stays, seed):
    """A log, its hidden states, and its moves on those with a prognosis that knows nothing."""
    cohort, hidden = world.log_with_states(stays, seed)
    log = Trajectories.of(
        torch.tensor(world.means[hidden]).float(),
        torch.tensor(cohort.steps["action"].to_numpy()),
        torch.tensor(cohort.lengths),
        3,
        1 - torch.tensor(cohort.stays["died"].to_numpy()),
    )
    return log, hidden, Moves.of(log, hidden, np.full(len(hidden), 0.7), len(world.start))


@pytest.mark.parametrize("horizon", [1, 3, 100])
@pytest.mark.parametrize("best", [True, False])
def test_the_chain_finds_the_exact_value_with_or_without_a_time_limit(horizon, best):
    world = random_world(6, horizon, effect=0.7)
    (log, hidden, moves), policy = logged(world, 30_000, seed=0), world.extreme_policy(best)
    reading = Counts(moves, log.survived.numpy()).read(policy[hidden]).judged
    assert abs(world.solve(policy) - world.solve(world.clinicians)) > 0.04
    assert reading.value == pytest.approx(world.solve(policy), abs=0.015)


def test_any_prognosis_gives_the_same_value_when_states_are_exact():
    world = random_world(6, 100, effect=0.7)
    (log, hidden, moves), policy = logged(world, 5_000, seed=0), world.extreme_policy()
    other = replace(moves, values=np.linspace(0.4, 0.9, 8)[hidden])
    values = [
        Counts(m, log.survived.numpy()).read(policy[hidden]).judged.value for m in (moves, other)
    ]
    assert values[0] == pytest.approx(values[1], abs=0.002)


def test_the_correction_removes_most_bias_and_the_error_matches_the_spread():
    world = random_world(60, 100, effect=0.4)
    policy, readings = world.extreme_policy(best=False), []
    for seed in range(60):
        log, hidden, moves = logged(world, 400, seed)
        readings.append(Counts(moves, log.survived.numpy()).read(policy[hidden]).judged)
    values, errors, corrections = np.array([[r.value, r.error, r.correction] for r in readings]).T
    bias = values.mean() - world.solve(policy)
    assert abs(bias) < 0.6 * abs(bias - corrections.mean())
    assert 0.7 < values.std() / errors.mean() < 1.4


def test_a_policy_fitted_to_the_noise_of_the_other_stays_is_not_flattered():
    world = random_world(150, 100, effect=0.0)
    (_, _, other), (log, hidden, moves) = logged(world, 3000, seed=0), logged(world, 1500, seed=1)
    outcomes = other.stays.survived[other.stays.stay].numpy()
    lucky = np.eye(3)[(other.by_cell(outcomes) / other.counts.clip(min=1)).argmax(1)[:152]]
    readings = Counts(moves, log.survived.numpy(), other).read(lucky[hidden])
    (value, error), truth = pooled(readings), world.solve(world.clinicians)
    assert readings.other.value > truth + 0.05
    assert abs(value - truth) < min(0.03, 2 * error)


def test_fqe_of_stacked_policies_agrees_with_counting_on_exact_states():
    world = random_world(6, 100, effect=0.7)
    log, hidden, moves = logged(world, 2000, seed=0)
    policies = np.array([world.extreme_policy(), world.extreme_policy(best=False)])[:, hidden]
    counted = [Counts(moves, log.survived.numpy()).read(each).judged.value for each in policies]
    fits = cross_fit(log, torch.tensor(policies).float())
    assert fits.q.shape == (2, len(hidden), 3)
    assert counted[0] - counted[1] > 0.3
    assert fits.values.mean(1).tolist() == pytest.approx(counted, abs=0.04)


def test_lambda_returns_by_hand():
    log = Trajectories.of(
        torch.zeros(3, 1), torch.zeros(3), torch.tensor([2, 1]), 2, torch.tensor([1, 0])
    )
    values = np.array([0.5, 0.8, 0.3])
    for trace, first in ((0, 0.8), (0.5, 0.9), (1, 1)):
        assert lambda_returns(values, log, trace) == pytest.approx([first, 1, 0])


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
