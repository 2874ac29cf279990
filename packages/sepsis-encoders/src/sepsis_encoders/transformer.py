"""A causal transformer over the steps of a stay."""

from typing import Any

from torch import Tensor, nn

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.attention import (
    Attend,
    Stack,
    attention,
    positions,
    require_sizes,
    within_stays,
)
from sepsis_encoders.encoder import Encoder


class Transformer(Encoder):
    """A token for each step, of o_t, c and a_{t-1}, with sinusoidal positions.

    Args:
        depth: The number of blocks.
        width: Of each block.
        heads: Attention heads, which must divide the width.
    """

    def __init__(self, depth: int = 2, width: int = 64, heads: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_sizes(depth, width, heads)
        self.width, self.heads = width, heads
        self.embedding = nn.Linear(self.n_inputs, width)
        self.blocks = Stack(depth, width)
        self.readout = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, self.latent))

    def forward(self, stays: Trajectories) -> Tensor:
        return self._through_blocks(self.inputs(stays), stays.step, within_stays(stays, self.heads))

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The memory is (B, depth, t + 1, 2 width): each block's keys and values so far."""
        step = 0 if memory is None else memory.shape[2]
        grown = observations.new_empty(len(static), len(self.blocks), step + 1, 2 * self.width)
        if memory is not None:
            grown[:, :, :step] = memory
        blocks = iter(range(len(self.blocks)))

        def attend(queries: Tensor, pairs: Tensor) -> Tensor:
            so_far = grown[:, next(blocks)]
            so_far[:, step] = pairs.detach()
            return attention(queries.unsqueeze(1), so_far, self.heads, False)

        inputs = self.join(observations, static, previous_actions)
        return self._through_blocks(inputs, previous_actions.new_tensor([step]), attend), grown

    def _through_blocks(self, inputs: Tensor, steps: Tensor, attend: Attend) -> Tensor:
        tokens = self.embedding(inputs) + positions(steps, self.width)
        return self.readout(self.blocks(tokens, attend))
