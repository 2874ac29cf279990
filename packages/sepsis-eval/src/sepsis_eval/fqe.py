"""Fitted Q evaluation: Le, Voloshin and Yue 2019, "Batch Policy Learning under Constraints"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.weights import model_values, outcomes
from sepsis_rl.learner import Learner
from sepsis_rl.networks import StackedMLP, taken
from sepsis_rl.nuisance.history import chunks, decided_stays, history, patient_folds, sample_stays
from sepsis_rl.nuisance.training import train
from sepsis_rl.transitions import Transitions

MAX_UPDATES = 1_000
ROWS_FOR_AN_UPDATE = 10
TRAINING_ROWS = 128 * MAX_UPDATES  # As many as its minibatches can hold.
CACHED_ROWS = 1_024


class FittedQ(Learner):
    """Q(s, a), the probability of survival, under each of P policies, stacked as seeds are.

    Rewards must be 0, or 1 at the end of a survivor's stay. The last feature of a state is a
    first guess at the logit of its value, which the network corrects.

    Args:
        policies: (P, N, K) action probabilities at each row of the training transitions.
        seed: Every policy gets the same first weights and minibatches.
        hidden: Widths of the hidden layers.
        polyak: The share of the way that the target network moves on each update.
    """

    policies: Tensor
    offsets: Tensor

    def __init__(
        self,
        policies: Tensor,
        seed: int = 0,
        hidden: Sequence[int] = (64, 64),
        polyak: float = 0.05,
        **kwargs: Any,
    ) -> None:
        super().__init__(n_actions=policies.shape[-1], **kwargs)
        self.seeds, self.polyak = [seed] * len(policies), polyak
        self.register_buffer("policies", policies.roll(-1, 1).flatten(0, 1), persistent=False)
        self.register_buffer("offsets", torch.arange(len(policies))[:, None] * policies.shape[1])
        generators = [torch.Generator().manual_seed(each) for each in self.seeds]
        self.q = StackedMLP(generators, [self.state_size, *hidden, 1 + self.n_actions])
        self.q_target = self.target_of(self.q)

    def loss(self, batch: Transitions) -> Tensor:
        with torch.no_grad():
            next_policy = F.embedding(batch.rows + self.offsets, self.policies)
            future = (next_policy * self(batch.next_states)).sum(-1)
            target = batch.rewards + batch.continues * future
        logits = taken(_logits(self.q, batch.states), batch.actions)
        return F.binary_cross_entropy_with_logits(logits, target, reduction="none").mean(-1)

    def forward(self, states: Tensor) -> Tensor:
        """(P, N, K) by the target network, whose weights are an average and so less noisy."""
        return _logits(self.q_target, states).sigmoid()


def _logits(network: StackedMLP, states: Tensor) -> Tensor:
    """A shared term lets an action that is never logged follow the others."""
    outputs = network(states)
    return states[..., -1:] + outputs[..., :1] + outputs[..., 1:]


@dataclass(frozen=True, eq=False)
class CrossFitQ:
    """FQE of some policies on each half of a log's patients.

    Attributes:
        guess: (N,) a first guess at the chance of survival.
        halves: (B,) the half of each stay, 0 or 1.
        learners: For each half, the fit that did not see it.
    """

    log: Trajectories
    guess: Tensor
    halves: Tensor
    learners: list[FittedQ]

    @classmethod
    def fit(
        cls, log: Trajectories, policies: Sequence[Tensor], guess: Tensor, seed: int = 0
    ) -> Self:
        """From (N, K) probabilities for each policy. Of a large log, a sample is used."""
        halves, usable = patient_folds(log, 2, seed), decided_stays(log)
        learners = []
        for half in range(2):
            others = usable[halves[usable] != half]
            others = others if len(others) else usable  # One patient cannot be split.
            others = sample_stays(log, TRAINING_ROWS, seed, among=others)
            stays, rows = log.select(others), log.rows(others)
            inputs, decisions = _inputs(stays, guess[rows]), rows[stays.actions != UNKNOWN]
            learner = FittedQ(
                torch.stack([policy[decisions] for policy in policies]),
                seed,
                n_features=inputs.shape[1],
                lr=2e-3,
                weight_decay=1e-4,
                updates_per_epoch=min(MAX_UPDATES, 50 + len(decisions) // ROWS_FOR_AN_UPDATE),
            )
            train(learner, replace(stays.with_states(inputs), rewards=outcomes(stays)), epochs=1)
            del learner.policies
            learners.append(learner)
        return cls(log, guess, halves, learners)

    def values(self, policies: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """(P, N) Q of the logged action and V, by the fit that did not see the row."""
        q, v = torch.empty(2, len(policies), len(self.log.actions))
        for half, learner in enumerate(self.learners):
            stays = (self.halves == half).nonzero()[:, 0]
            rows = self.log.rows(stays)
            for place, part in chunks(self.log.select(stays), CACHED_ROWS):
                own = rows[place]
                tables = torch.stack([policy[own] for policy in policies])
                fitted = learner(_inputs(part, self.guess[own]))
                q[:, own], v[:, own] = model_values(tables, fitted, part)
        return q, v


def _inputs(stays: Trajectories, guess: Tensor) -> Tensor:
    return torch.cat([history(stays), guess.logit(eps=0.01)[:, None]], dim=1)
