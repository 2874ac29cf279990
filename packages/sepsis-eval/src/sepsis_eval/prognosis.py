"""The chance of survival under usual care, V_b(s), from the state abstraction and a network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from scipy.signal import lfilter
from torch import Tensor
from torch.nn import functional as F

from sepsis_data.trajectories import Trajectories
from sepsis_rl.abstraction import Abstraction, Beliefs
from sepsis_rl.behaviour.training import pace, train
from sepsis_rl.learner import Learner
from sepsis_rl.networks import StackedMLP
from sepsis_rl.transitions import Transitions

TRACE = 0.7  # The lambda of TD(lambda).
SHARES = np.linspace(0, 1, 5)


def following(values: np.ndarray, log: Trajectories) -> np.ndarray:
    """(N,) the value of each row's next state, or the outcome where the stay ends."""
    result = np.roll(values, -1)
    result[log.last.numpy()] = log.survived.numpy()
    return result


def lambda_returns(values: np.ndarray, log: Trajectories, trace: float = TRACE) -> np.ndarray:
    """(N,) targets that run from the next value, at a trace of 0, to the outcome, at 1."""
    sums = lfilter([1], [1, -trace], (following(values, log) - values)[::-1])[::-1]
    # The filter ran on across stays, so take out what it carried in from the next one.
    remaining = (log.lengths[log.stay] - log.step).numpy()
    return values + sums - trace**remaining * np.append(sums, 0)[np.arange(len(sums)) + remaining]


class SurvivalNetwork(Learner):
    """TD(lambda), with targets renewed each epoch. It predicts by its averaged weights."""

    polyak = 0.04

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.logits = StackedMLP(self.generators, [self.state_size, 64, 64, 1])
        self.averaged = self.target_of(self.logits)

    def training_step(self, stays: Trajectories) -> None:
        stays = stays.decided()
        returns = lambda_returns(self(stays.states).numpy(), stays, TRACE if self.updates else 1.0)
        self.returns = torch.tensor(returns).float()
        super().training_step(stays)

    def loss(self, batch: Transitions) -> Tensor:
        logits, returns = self.logits(batch.states)[..., 0], self.returns[batch.rows]
        return F.binary_cross_entropy_with_logits(logits, returns, reduction="none").mean(-1)

    def forward(self, states: Tensor) -> Tensor:
        return self.averaged(states.float())[0, :, 0].sigmoid()


@dataclass(frozen=True, eq=False)
class Prognosis:
    """A blend of two models, in the shares that predict held-out stays best.

    Attributes:
        state_values: (Z,) V_b of each abstract state.
        network: V_b of the features themselves.
        share: The weight of the network.
    """

    state_values: np.ndarray
    network: SurvivalNetwork
    share: float

    @classmethod
    def fit(
        cls, log: Trajectories, held_out: Trajectories, abstraction: Abstraction, seed: int
    ) -> Self:
        network = SurvivalNetwork(
            n_features=log.states.shape[1],
            n_actions=log.n_actions,
            seeds=[seed],
            lr=4e-3,
            weight_decay=2e-4,
            **pace(len(log.actions)),
        )
        train(network, log.with_states(log.states.float()), epochs=6)
        values, beliefs = (
            _state_values(abstraction.beliefs(log), log),
            abstraction.beliefs(held_out),
        )
        tabular, smooth = (cls(values, network, share)(held_out, beliefs) for share in (0, 1))
        targets = lambda_returns((tabular + smooth) / 2, held_out, 0.9)
        errors = [((tabular + share * (smooth - tabular) - targets) ** 2).sum() for share in SHARES]
        return cls(values, network, float(SHARES[np.argmin(errors)]))

    def __call__(self, log: Trajectories, beliefs: Beliefs, hindsight: bool = False) -> np.ndarray:
        """(N,) V_b. With `hindsight`, the stay's other rows help to tell each row's state."""
        weights = beliefs.hindsight if hindsight else beliefs.before
        tabular = (weights * self.state_values[beliefs.candidates]).sum(1).clip(0, 1)
        return tabular + self.share * (self.network(log.states).numpy() - tabular)


def _state_values(beliefs: Beliefs, log: Trajectories) -> np.ndarray:
    """Least-squares TD on the beliefs, with one pseudo-count at the mean survival."""
    now, mean = beliefs.matrix(beliefs.hindsight), float(log.survived.mean())
    onward = sparse.diags_array(
        (~log.is_last[:-1]).double().numpy(), offsets=1, shape=(len(log.actions),) * 2
    )
    system = (now.T @ (now - onward @ now)).toarray() + np.eye(beliefs.size)
    return mean + np.linalg.solve(system, now[log.last.numpy()].T @ (log.survived.numpy() - mean))
