from dataclasses import replace
from functools import partial
from itertools import product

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


class TwoSteps:
    """Two confounded decisions on a binary sign, which the first action changes. Values are exact.

    Survival is 0.6 - 0.3 x_1 + 0.15 a_0 a_1 - 0.05 a_0: the second action helps only after the
    first, which also does a harm that no sign shows.
    """

    @staticmethod
    def treats(sign):
        return 0.3 + 0.4 * sign

    @staticmethod
    def sign_after(sign, action):
        return 0.3 + 0.5 * sign - 0.25 * action

    @staticmethod
    def survives(first, sign, second):
        return 0.6 - 0.3 * sign + 0.15 * first * second - 0.05 * first

    def value(self, treats):
        def chance(p, event):
            return p if event else 1 - p

        return sum(
            0.5
            * chance(treats(x), a)
            * chance(self.sign_after(x, a), y)
            * chance(treats(y), b)
            * self.survives(a, y, b)
            for x, a, y, b in product((0, 1), repeat=4)
        )

    def gain(self, treats):
        return self.value(treats) - self.value(self.treats)

    def table(self, log, treats):
        chances = treats(log.observations[:, 0]) + torch.zeros(len(log.actions))
        return torch.stack([1 - chances, chances], dim=1)

    def log(self, stays, seed):
        """The second feature is a lasting trait that means nothing."""
        generator = torch.Generator().manual_seed(seed)
        draw = partial(torch.bernoulli, generator=generator)
        x = draw(torch.full((stays,), 0.5))
        a = draw(self.treats(x))
        y = draw(self.sign_after(x, a))
        b = draw(self.treats(y))
        trait = torch.randn(stays, 1, generator=generator).repeat_interleave(2, dim=0)
        return Trajectories.of(
            torch.cat([torch.stack([x, y], 1).view(-1, 1), trait], dim=1),
            torch.stack([a, b], 1).flatten().long(),
            torch.full((stays,), 2),
            n_actions=2,
            survived=draw(self.survives(a, y, b)),
        )


@pytest.fixture(scope="session")
def two_steps():
    return TwoSteps()
