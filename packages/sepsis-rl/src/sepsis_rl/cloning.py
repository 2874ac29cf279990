"""Behaviour cloning: a classifier of the clinicians' actions."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torchmetrics import MeanMetric

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.learner import Learner, restricted
from sepsis_rl.networks import StackedMLP, cross_entropy, taken
from sepsis_rl.transitions import Transitions

LEAST_LIKELY = 1e-30  # Keeps a logarithm finite.


class Cloning(Learner):
    """b(a | s) as the softmax of a network. Logs the held-out negative log-likelihood a step.

    Args:
        hidden: Widths of the hidden layers.
        batch_norm: Whether batch normalisation follows each ReLU.
    """

    def __init__(
        self, hidden: Sequence[int] = (128, 128), batch_norm: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        sizes = [self.state_size, *hidden, self.n_actions]
        self.logits = StackedMLP(self.generators, sizes, batch_norm)
        self.held_out = MeanMetric()

    def loss(self, batch: Transitions) -> Tensor:
        return cross_entropy(self.logits(batch.states), batch.actions).mean(-1)

    def forward(self, states: Tensor) -> Tensor:
        return self.logits(states).softmax(-1)

    def validation_step(self, stays: Trajectories) -> dict[str, Tensor]:
        outputs = self.outputs_in_chunks(stays.states)
        likelihoods = taken(outputs["probabilities"], stays.actions).clamp(min=LEAST_LIKELY)
        self.held_out.update(-likelihoods.log()[:, stays.actions != UNKNOWN])
        self.log("test_loss" if self.trainer.testing else "val_loss", self.held_out, batch_size=1)
        return {"probabilities": restricted(outputs["probabilities"], stays.allowed)}
