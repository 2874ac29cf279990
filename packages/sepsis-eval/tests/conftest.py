from dataclasses import replace

import pytest
import torch

from sepsis_data.trajectories import Trajectories


def random_log(lengths, n_actions=3, seed=0, features=2):
    """Stays with arbitrary content, and the (N, K) behaviour that chose their actions."""
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.as_tensor(lengths)
    rows = int(lengths.sum())
    behaviour = torch.randn(rows, n_actions, generator=generator).softmax(1)
    actions = torch.multinomial(behaviour, 1, generator=generator)
    survived = torch.rand(len(lengths), generator=generator) < 0.7
    observations = torch.randn(rows, features, generator=generator)
    log = Trajectories.of(observations, actions[:, 0], lengths, n_actions, survived)
    return replace(log, propensities=behaviour.gather(1, actions)[:, 0]), behaviour


@pytest.fixture(scope="session")
def make_log():
    return random_log
