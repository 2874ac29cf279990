"""Discrete batch-constrained Q-learning.

Fujimoto et al. 2019, "Benchmarking Batch Deep Reinforcement Learning Algorithms".
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sepsis_data.errors import InputError
from sepsis_rl.learner import Learner
from sepsis_rl.networks import StackedMLP, taken
from sepsis_rl.transitions import Transitions


class DiscreteBCQ(Learner):
    """Double DQN among the actions that a model of the clinicians, G, finds likely enough.

    Args:
        hidden: Widths of the hidden layers of Q and of G.
        threshold: tau. An action is allowed if G(a | s) / max G(. | s) is above it. 0 gives
            double DQN, and near 1 gives cloning.
        discount: gamma.
        polyak: The share of the way that the target network moves on each update.
        logit_penalty: The weight on G's mean squared logit.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (64, 64),
        threshold: float = 0.3,
        discount: float = 0.99,
        polyak: float = 0.01,
        logit_penalty: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not (0 <= threshold < 1 and 0 <= discount <= 1 and 0 < polyak <= 1):
            raise InputError(
                "threshold must be in [0, 1), discount in [0, 1] and polyak in (0, 1], "
                f"not {threshold}, {discount} and {polyak}."
            )
        self.log_threshold = math.log(threshold) if threshold else -math.inf
        self.discount, self.polyak, self.logit_penalty = discount, polyak, logit_penalty
        sizes = [self.state_size, *hidden, self.n_actions]
        self.q = StackedMLP(self.generators, sizes)
        self.imitation = StackedMLP(self.generators, sizes)
        self.q_target = self.target_of(self.q)

    def loss(self, batch: Transitions) -> Tensor:
        with torch.no_grad():
            best = self.best_allowed(self.q(batch.next_states), self.imitation(batch.next_states))
            future = taken(self.q_target(batch.next_states), best)
            target = batch.rewards + self.discount * batch.continues * future
        q, logits = self.q(batch.states), self.imitation(batch.states)
        td = F.smooth_l1_loss(taken(q, batch.actions), target, reduction="none")
        cloning = logits.logsumexp(-1) - taken(logits, batch.actions)
        return (td + cloning + self.logit_penalty * logits.square().mean(-1)).mean(-1)

    def best_allowed(self, q: Tensor, logits: Tensor) -> Tensor:
        allowed = logits - logits.amax(-1, keepdim=True) > self.log_threshold
        return q.masked_fill(~allowed, -math.inf).max(-1).indices

    def forward(self, states: Tensor) -> Tensor:
        return self.outputs(states)["probabilities"]

    def outputs(self, states: Tensor) -> dict[str, Tensor]:
        q = self.q(states)
        best = self.best_allowed(q, self.imitation(states))
        return {"probabilities": q.new_zeros(q.shape).scatter_(-1, best.unsqueeze(-1), 1), "q": q}
