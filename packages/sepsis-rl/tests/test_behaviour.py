from dataclasses import replace

import pytest
import torch

from sepsis_data.errors import InputError
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.behaviour import Behaviour
from sepsis_rl.behaviour.calibration import Calibration, calibration_bins
from sepsis_rl.behaviour.inputs import MEMORY, at_most, hold_out, with_history
from sepsis_rl.behaviour.models import MODELS, log_likelihood


def habitual(stays, seed):
    """Clinicians who follow a feature, tend to repeat themselves, and never take action 3."""
    generator = torch.Generator().manual_seed(seed)
    x, previous = torch.randn(stays, 5, 2, generator=generator), torch.zeros(stays, 3)
    policies, actions = [], []
    for t in range(5):
        policies.append((x[:, t, :1] * torch.tensor([-1.5, 0, 1.5]) + 2 * previous).softmax(1))
        actions.append(torch.multinomial(policies[-1], 1, generator=generator)[:, 0])
        previous = torch.eye(3)[actions[-1]]
    lengths = torch.full((stays,), 5)
    log = Trajectories.of(x.flatten(0, 1), torch.stack(actions, 1).flatten(), lengths, 4)
    return log, torch.stack(policies, 1).flatten(0, 1)


@pytest.fixture(scope="module")
def behaviour():
    return Behaviour.fit(habitual(1500, seed=0)[0])


def test_the_chosen_model_is_close_to_the_true_policy(behaviour):
    log, truth = habitual(1000, seed=1)
    found, scores = behaviour(log), behaviour.log_likelihoods
    assert log_likelihood(found, log.actions) > log_likelihood(truth, log.actions) - 0.03
    assert scores[behaviour.chosen] == max(scores.values()) > scores["states"]
    assert min(scores.values()) > -1.05  # Guessing among three actions gets -1.10.
    assert found.min() > 0
    assert found.sum(1).numpy() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("kind", MODELS)
def test_no_model_sees_the_action_or_what_follows(behaviour, kind):
    log = habitual(20, seed=1)[0]
    changed = replace(
        log,
        observations=log.observations + (log.step > 2)[:, None],
        actions=log.actions.masked_fill(log.step >= 2, UNKNOWN),
    )
    early, model = log.step <= 2, behaviour.models[kind]
    assert torch.allclose(model(log)[early], model(changed)[early], atol=1e-5)
    assert not torch.allclose(model(log)[~early], model(changed)[~early], atol=1e-5)


def test_cross_fitting_takes_away_what_a_forest_memorised():
    log = habitual(100, seed=0)[0]
    log = replace(log, actions=torch.randint(4, (500,), generator=torch.Generator().manual_seed(0)))
    forest = Behaviour.fit(log, kinds=["forest"])
    chance = log_likelihood(torch.full((500, 4), 0.25), log.actions)
    crossed = log_likelihood(forest.cross_fitted(log), log.actions)
    assert crossed < chance < log_likelihood(forest(log), log.actions)


def test_calibration_undoes_overconfidence():
    log, truth = habitual(2000, seed=0)
    sharp = (2 * truth.log()).softmax(1)
    calibration = Calibration.fit(sharp, log.actions, torch.full((3,), 1 / 3))
    assert calibration.power == 0.5
    for table, is_right in ((calibration(sharp), True), (sharp, False)):
        bins = calibration_bins(table, log.actions)
        assert sum(each["count"] for each in bins) == table.numel()
        assert all(abs(each["predicted"] - each["observed"]) < 0.05 for each in bins) == is_right


def test_the_running_average_restarts_with_each_stay():
    x = torch.tensor([[4.0], [2], [7], [1]])
    log = Trajectories.of(x, torch.zeros(4, dtype=torch.long), torch.tensor([2, 2]), 2)
    expected = [4, 2 + 2 * MEMORY, 7, 1 + 6 * MEMORY]
    assert with_history(log)[:, 1].tolist() == pytest.approx(expected)


def test_samples_keep_patients_and_stays_whole():
    log = replace(habitual(60, seed=0)[0], patients=torch.arange(60) % 20)
    kept, held = (set(log.patients[each].tolist()) for each in hold_out(log, 0.25, seed=0))
    assert (len(kept), len(held), kept & held) == (15, 5, set())
    assert at_most(log, 98, seed=0).lengths.tolist() == [5] * 20


def test_bad_input_is_named():
    log = habitual(3, seed=0)[0]
    with pytest.raises(InputError, match="'tree'"):
        Behaviour.fit(log, kinds=["tree"])
    with pytest.raises(InputError, match="recorded action"):
        Behaviour.fit(replace(log, actions=torch.full((15,), UNKNOWN)))
