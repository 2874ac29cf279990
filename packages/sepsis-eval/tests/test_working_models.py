from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sepsis_data.simulators import load_simulator
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.estimators import nested_mean, ridge
from sepsis_eval.estimators.chain import Moves
from sepsis_eval.estimators.counts import CountModel
from sepsis_eval.estimators.nested_mean import NestedMeanModel
from sepsis_eval.study import World
from sepsis_rl.doses import DoseBasis, infer_grid
from sepsis_rl.nuisance import Predictions
from sepsis_rl.nuisance.history import chunks

RULES = [lambda sign: 1.0, lambda sign: 0.0, lambda sign: 1 - sign]


def blind_to_prognosis(log, behaviour):
    """The model with a right b, and a p and Y* that know nothing."""
    usual = Predictions(behaviour, torch.full((len(behaviour),), 0.5), torch.full((len(log),), 0.5))
    return NestedMeanModel(log, usual, DoseBasis.fit(behaviour))


def estimates(world, log, behaviour=None):
    model = blind_to_prognosis(log, world.table(log, behaviour or world.treats))
    return model.differences([world.table(log, rule) for rule in RULES])


def test_a_right_model_of_the_clinicians_is_enough(two_steps):
    found = estimates(two_steps, two_steps.log(100_000, seed=0))
    assert [each.value for each in found] == pytest.approx(
        list(map(two_steps.gain, RULES)), abs=0.008
    )
    assert two_steps.gain(RULES[0]) > 0.1  # Most of it needs both actions.


def test_an_error_in_the_clinicians_model_does_not_pass_into_the_estimate(two_steps):
    found = estimates(two_steps, two_steps.log(100_000, seed=0), lambda sign: 0.4 + 0.2 * sign)
    assert [each.value for each in found] == pytest.approx(
        list(map(two_steps.gain, RULES)), abs=0.015
    )


def test_the_standard_error_is_the_spread_between_logs(two_steps):
    logs, found = [two_steps.log(3000, seed) for seed in range(60)], []
    for log in logs:
        model = blind_to_prognosis(log, two_steps.table(log, two_steps.treats))
        first, sign = log.actions[log.first], log.observations[log.last, 0]
        model.usual.surrogate[:] = two_steps.survives(first, sign, two_steps.treats(sign))
        found.append(model.differences([two_steps.table(log, rule) for rule in RULES]))
    errors = np.array([[each.value for each in row] for row in found]) - list(
        map(two_steps.gain, RULES)
    )
    claimed = np.array([[each.standard_error(logs[0].patients) for each in row] for row in found])
    ratios = errors.std(0) / claimed.mean(0)
    assert (abs(errors) < 1.96 * claimed).mean() > 0.88
    assert ((ratios > 0.7) & (ratios < 1.2)).all()


def test_many_features_and_few_patients_give_no_false_verdicts():
    scores, behaviour = [], torch.full((120, 2), 0.5)
    for seed in range(200):
        generator = torch.Generator().manual_seed(seed)
        actions, survived = torch.randint(2, (2, 120), generator=generator)
        x = torch.randn(120, 48, generator=generator)
        log = Trajectories.of(x, actions, torch.ones_like(actions), 2, survived)
        [found] = blind_to_prognosis(log, behaviour).differences([torch.eye(2)[[1] * 120]])
        scores.append(found.value / found.standard_error(log.patients))
    assert (np.abs(scores) > 1.96).mean() < 0.08


def test_a_patients_repeated_stays_count_once(two_steps):
    log = two_steps.log(4000, seed=0)
    twice = log.select(torch.arange(len(log)).repeat(2))
    once, again = (estimates(two_steps, each)[1] for each in (log, twice))
    assert again.standard_error(twice.patients) == pytest.approx(
        once.standard_error(log.patients), rel=0.15
    )


@pytest.fixture(scope="module")
def dosed():
    """A continuous log, its true b and a rule."""
    world = World("perfusion")
    log, cohort = world.log(400, seed=0)
    rules = world.truth.rules
    return log, *(
        torch.tensor(world.truth.replay(rules[n], cohort)).float()
        for n in ("clinicians", "less-fluid")
    )


def test_neither_chunks_nor_threads_nor_other_policies_change_an_estimate(dosed, monkeypatch):
    log, behaviour, rule = dosed
    [alone] = blind_to_prognosis(log, behaviour).differences([rule])
    monkeypatch.setattr(nested_mean, "chunks", partial(chunks, rows=700))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        usual, beside = blind_to_prognosis(log, behaviour).differences([behaviour, rule])
    finally:
        torch.set_num_threads(threads)
    assert beside.value == pytest.approx(alone.value, abs=1e-4)
    assert beside.influence.numpy() == pytest.approx(alone.influence.numpy(), abs=1e-5)
    assert (usual.value, usual.standard_error(log.patients)) == (0, 0)


def test_the_ridge_does_not_vanish_in_a_large_log(dosed, monkeypatch):
    log, behaviour, rule = dosed
    monkeypatch.setattr(ridge, "MOST_STAYS", len(log))
    stays = torch.arange(len(log)).repeat(5)
    [small] = blind_to_prognosis(log, behaviour).differences([rule])
    large_model = blind_to_prognosis(log.select(stays), behaviour[log.rows(stays)])
    [large] = large_model.differences([rule[log.rows(stays)]])
    assert large.allowance == pytest.approx(small.allowance, rel=0.1)
    assert large.value == pytest.approx(small.value, abs=0.005)


def test_a_policy_counts_for_nothing_where_the_action_is_unknown(dosed):
    log, behaviour, rule = dosed
    is_unknown = log.step % 3 == 1
    model = blind_to_prognosis(
        replace(log, actions=log.actions.masked_fill(is_unknown, UNKNOWN)), behaviour
    )
    first, second = model.differences([rule, torch.where(is_unknown[:, None], behaviour, rule)])
    assert first.value == second.value != 0


def test_a_dose_grid_is_found_only_where_there_is_one(dosed):
    behaviour = dosed[1]
    assert infer_grid(behaviour) == (5, 5)
    for seed in range(5):
        shuffled = torch.randperm(25, generator=torch.Generator().manual_seed(seed))
        assert infer_grid(behaviour[:, shuffled]) == ()
    assert infer_grid(torch.full((100, 25), 1 / 25)) == ()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(2, 5), min_size=1, max_size=3), st.booleans())
def test_dose_functions_are_orthonormal(grid, is_ordered):
    size = int(np.prod(grid))
    behaviour = torch.randn(50, size, generator=torch.Generator().manual_seed(0)).softmax(1)
    functions = DoseBasis.fit(behaviour, grid if is_ordered else None).functions
    both = torch.cat([torch.ones(size, 1), functions], dim=1)
    products = both.T @ (both * behaviour.mean(0)[:, None])
    assert torch.allclose(products, torch.eye(len(products)), atol=1e-3)


def test_a_chain_by_hand():
    # From state 0, action 0 leads to state 1 and action 1 to death. Half leave state 1 alive.
    states, actions = np.array([0, 1, 0, 1, 0]), torch.tensor([0, 0, 0, 0, 1])
    log = Trajectories.of(
        torch.zeros(5, 1), actions, torch.tensor([2, 2, 1]), 2, torch.tensor([1, 0, 0])
    )
    moves = Moves(log, states)
    assert moves.chain(moves.even).starts == pytest.approx(1 / 3)
    always_first = moves.chain(np.array([0.5, 0.5, 0.5, 0.5, 0]))
    assert always_first.starts == pytest.approx(0.5)
    assert always_first.returns == pytest.approx([0.5, 1, 0.5, 0, 0])


def test_counts_recover_exact_values_with_honest_errors():
    world, errors, claimed = load_simulator("steroids"), [], []
    policy = world.extreme_policy()
    gain = world.solve(policy) - world.solve(world.clinicians)
    for seed in range(40):
        cohort, states = world.log_with_states(1500, seed)
        actions, lengths = (
            torch.tensor(cohort.steps["action"].to_numpy()),
            torch.tensor(cohort.lengths),
        )
        survived = 1 - torch.tensor(cohort.stays["died"].to_numpy())
        log = Trajectories.of(torch.zeros(len(actions), 1), actions, lengths, 5, survived)
        [found] = CountModel(Moves(log, states), 0).differences([torch.tensor(policy[states])])
        errors.append(found.value - gain)
        claimed.append(found.standard_error(log.patients))
    assert abs(np.mean(errors)) < 0.01 < 0.1 < gain
    assert 0.7 < np.std(errors) / np.mean(claimed) < 1.25


def test_counts_widen_where_a_state_forgets_what_matters():
    """Only a second treatment after a first helps, and the second state does not show the first."""
    generator = torch.Generator().manual_seed(0)
    actions = torch.randint(2, (20_000, 2), generator=generator)
    states, lengths = np.tile([0, 1], 20_000), torch.full((20_000,), 2)
    for chances, is_markov in ((0.2 * actions.prod(1), False), (0.2 * actions[:, 1], True)):
        survived = torch.bernoulli(0.4 + chances, generator=generator)
        log = Trajectories.of(torch.zeros(40_000, 1), actions.flatten(), lengths, 2, survived)
        [found] = CountModel(Moves(log, states), 0).differences([torch.eye(2)[[1] * 40_000]])
        interval = found.interval(log)
        assert interval.low < 0.2 - chances.mean() < interval.high
        assert (interval.high - interval.low < 0.03) == is_markov
