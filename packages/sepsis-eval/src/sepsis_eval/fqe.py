"""Fitted Q evaluation: Le, Voloshin and Yue 2019, "Batch Policy Learning under Constraints"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.weights import outcomes
from sepsis_rl.behaviour import with_decisions
from sepsis_rl.behaviour.inputs import hold_out, with_history
from sepsis_rl.behaviour.training import train
from sepsis_rl.learner import Learner
from sepsis_rl.networks import StackedMLP, taken
from sepsis_rl.transitions import Transitions

MAX_UPDATES = 1_000
ROWS_FOR_AN_UPDATE = 10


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
class CrossFit:
    """FQE of P policies on each half of a log's patients.

    Attributes:
        q: (P, N, K) each row's Q-values, by the fit that did not see its patient.
        values: (P, 2) each fit's estimate of the policy's value.
    """

    q: Tensor
    values: Tensor


def cross_fit(
    log: Trajectories, policies: Tensor, guess: Tensor | None = None, seed: int = 0
) -> CrossFit:
    """From (P, N, K) probabilities, and any (N,) guess at the chance of survival."""
    guess = log.survived.mean().expand(len(log.actions)) if guess is None else guess
    inputs = torch.cat([with_history(log), guess.float().logit(eps=0.01)[:, None]], dim=1)
    stays, usable = replace(log.with_states(inputs), rewards=outcomes(log)), with_decisions(log)
    q = torch.empty(0)
    values: list[Tensor] = []
    for half in hold_out(log.select(usable), 0.5, seed):
        rows = log.rows(usable[half])
        rows = rows[log.actions[rows] != UNKNOWN]
        learner = FittedQ(
            policies[:, rows],
            seed,
            n_features=inputs.shape[1],
            lr=2e-3,
            weight_decay=1e-4,
            updates_per_epoch=min(MAX_UPDATES, 50 + len(rows) // ROWS_FOR_AN_UPDATE),
        )
        train(learner, stays.select(usable[half]), epochs=1)
        fitted = learner.outputs_in_chunks(inputs)["probabilities"]
        unseen = ~torch.isin(log.stay, usable[half])
        q = torch.where(unseen[:, None], fitted, q) if values else fitted
        values.append((policies * fitted)[:, log.first].sum(-1).mean(-1))
    return CrossFit(q, torch.stack(values, dim=1))
