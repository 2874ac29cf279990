from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.abstraction import Abstraction, Clusters
from sepsis_rl.abstraction.clusters import ROWS_FOR_A_CLUSTER


@pytest.fixture(scope="module")
def cycle():
    """Three overlapping states that mostly follow each other in turn, each with its own action."""
    rng = np.random.default_rng(0)
    hidden = (rng.integers(3, size=(600, 1)) + (rng.random((600, 8)) < 0.9).cumsum(1)).ravel() % 3
    features = np.eye(3).repeat(12, 1)[hidden] + rng.standard_normal((len(hidden), 36))
    actions = np.where(rng.random(len(hidden)) < 0.7, hidden, rng.integers(3, size=len(hidden)))
    lengths = torch.full((600,), 8)
    log = Trajectories.of(torch.tensor(features).float(), torch.tensor(actions), lengths, 3)
    return log, hidden, Abstraction.fit(log)


@pytest.mark.parametrize("searched", [3500, 5000])
def test_clusters_of_very_different_sizes_are_found(monkeypatch, searched):
    monkeypatch.setattr("sepsis_rl.abstraction.clusters.SEARCHED_ROWS", searched)
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(12), [3000, 1500, *[40] * 10])
    x = rng.standard_normal((12, 36))[labels] + 0.4 * rng.standard_normal((len(labels), 36))
    clusters = Clusters.fit(rows := torch.tensor(x).float())
    assert sorted(clusters.sizes.tolist()) == [*[40] * 10, 1500, 3000]
    assert adjusted_rand_score(labels, clusters.nearest(rows)) == 1


def test_posteriors_are_those_of_the_gaussian_mixture():
    means, variance = torch.tensor([[0.0, 0], [1, 2], [2, -1]]), torch.tensor([0.5, 2])
    clusters = Clusters(means, variance, torch.tensor([1.0, 2, 5]))
    x = torch.randn(300, 2, generator=torch.Generator().manual_seed(0))
    joint = np.array([multivariate_normal(m, np.diag(variance)).pdf(x) for m in means]).T * [
        1,
        2,
        5,
    ]
    states, posteriors = clusters.likeliest(x, 3)
    assert np.array_equal(states, (-joint).argsort(1))
    expected = np.take_along_axis(joint, states.numpy(), 1) / joint.sum(1, keepdims=True)
    assert posteriors.numpy() == pytest.approx(expected, abs=1e-5)


def test_a_continuum_gets_no_more_clusters_than_its_rows_allow():
    x = torch.arange(200.0)[:, None] * 10
    assert 1 < len(Clusters.fit(x)) <= 200 // ROWS_FOR_A_CLUSTER


def test_history_and_actions_sharpen_the_states(cycle):
    log, hidden, abstraction = cycle
    beliefs = abstraction.beliefs(log)
    alone, before, hindsight = (
        adjusted_rand_score(hidden, beliefs.likeliest(weights))
        for weights in (beliefs.fits, beliefs.before, beliefs.hindsight)
    )
    assert len(abstraction) == 3
    assert alone < before < hindsight
    assert abstraction.actions.max(1) == pytest.approx([0.8] * 3, abs=0.03)


def test_hindsight_is_the_sum_over_every_path(cycle):
    log, _, abstraction = cycle
    stay = Trajectories.of(log.observations[:4] / 3, log.actions[:4], torch.tensor([4]), 3)
    beliefs = abstraction.beliefs(stay)
    evidence = beliefs.matrix(beliefs.fits * beliefs.choices).toarray()
    visits, moves, steps = np.zeros((4, 3)), np.zeros((3, 3)), np.arange(4)
    for path in map(list, product(range(3), repeat=4)):
        weight = (abstraction.lifts[[3, *path[:-1]], path] * evidence[steps, path]).prod()
        visits[steps, path] += weight
        np.add.at(moves, (path[:-1], path[1:]), weight)
    total = visits[0].sum()
    assert beliefs.matrix(beliefs.hindsight).toarray() == pytest.approx(visits / total, abs=1e-5)
    assert beliefs.moves() == pytest.approx(moves / total, abs=1e-5)


def test_one_constant_row_is_one_state():
    log = Trajectories.of(torch.ones(1, 2), torch.tensor([1]), torch.tensor([1]), 2)
    abstraction = Abstraction.fit(log)
    assert len(abstraction) == 1
    assert abstraction(replace(log, actions=torch.tensor([UNKNOWN]))).sum() == pytest.approx(1)
