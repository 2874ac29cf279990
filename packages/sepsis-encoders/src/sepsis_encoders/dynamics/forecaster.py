"""The first transformer block, which reads the patient's history."""

import torch
from torch import Tensor, nn

from sepsis_data.forecasts.courses import Courses
from sepsis_data.forecasts.datamodule import in_order
from sepsis_encoders.attention import Attend, Stack, positions, require_sizes
from sepsis_encoders.regressor import Regressor


class Forecaster(Regressor):
    """A token for each step, of the state (o_t and a_{t-1}) and the static features.

    A subclass gives `forward` and `loss`.

    Args:
        n_features: D.
        n_static: S.
        n_actions: A, the number of doses.
        depth: Attention layers in a block.
        width: Of each layer.
        heads: Attention heads, which must divide the width.
        lr: Adam's learning rate.
    """

    def __init__(
        self,
        n_features: int,
        n_static: int,
        n_actions: int,
        depth: int = 1,
        width: int = 32,
        heads: int = 2,
        lr: float = 3e-3,
    ) -> None:
        super().__init__(lr)
        self.save_hyperparameters()  # Those of subclasses too.
        require_sizes(depth, width, heads)
        self.n_features, self.n_actions = n_features, n_actions
        self.depth, self.width, self.heads = depth, width, heads
        self.embedding = nn.Linear(n_features + n_actions + n_static, width)
        self.first_block = Stack(depth, width)
        self.norm = nn.LayerNorm(width)

    def tokens(self, stays: Courses) -> Tensor:
        """(N, width) embeddings of each step alone."""
        return self.embedding(torch.cat([stays.states, stays.previous_doses.nan_to_num()], 1))

    def history(self, tokens: Tensor, stays: Courses, attend: Attend) -> Tensor:
        """(N, width) embeddings of each stay up to each step."""
        return self.first_block(tokens + 0.1 * positions(stays.step, self.width), attend)

    @torch.no_grad()
    def forecast(self, stays: Courses) -> Tensor:
        """`forward`, a batch at a time."""
        return torch.cat([self(each.to(self.device)).cpu() for each in in_order(stays)])

    def predict_step(self, stays: Courses) -> Tensor:
        return self(stays).flatten(1)
