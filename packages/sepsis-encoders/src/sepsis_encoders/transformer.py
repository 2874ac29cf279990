"""A causal transformer over the steps of a stay."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from sepsis_data.errors import InputError, require_positive
from sepsis_data.trajectories import Trajectories
from sepsis_encoders.decoder import mlp
from sepsis_encoders.encoder import Encoder

Attend = Callable[[Tensor, Tensor], Tensor]
"""(N, width) queries and (N, 2 width) keys and values -> (N, width)."""


class Block(nn.Module):
    """Attention, then an MLP, each after a layer norm and added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.output = nn.LayerNorm(width), nn.Linear(width, width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.network = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        normed = self.norm(x)
        x = x + self.output(attend(self.query(normed), self.key_value(normed)))
        return x + self.network(x)


class Transformer(Encoder):
    """A token for each step, of o_t, c and a_{t-1}, with sinusoidal positions.

    Args:
        depth: The number of blocks.
        width: Of each block.
        heads: Attention heads, which must divide the width.
    """

    def __init__(self, depth: int = 2, width: int = 64, heads: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(depth=depth, width=width, heads=heads)
        if width % heads:
            raise InputError(f"heads must divide width, and {heads} does not divide {width}.")
        self.width, self.heads = width, heads
        self.embedding = nn.Linear(self.n_inputs, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.readout = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, self.latent))

    def forward(self, stays: Trajectories) -> Tensor:
        grids, places = _grids(stays)

        def attend(queries: Tensor, pairs: Tensor) -> Tensor:
            parts = [self._attend(_on(rows, queries), _on(rows, pairs), True) for rows in grids]
            return torch.cat(parts).index_select(0, places)

        return self._through_blocks(self.inputs(stays), stays.step, attend)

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
            return self._attend(queries.unsqueeze(1), so_far, False)

        inputs = self.join(observations, static, previous_actions)
        return self._through_blocks(inputs, previous_actions.new_tensor([step]), attend), grown

    def _through_blocks(self, inputs: Tensor, steps: Tensor, attend: Attend) -> Tensor:
        columns = torch.arange(self.width, device=steps.device)
        angles = steps.unsqueeze(1) * 1e4 ** (-(columns - columns % 2) / self.width)
        x = self.embedding(inputs) + (angles + columns % 2 * torch.pi / 2).sin()
        for block in self.blocks:
            x = block(x, attend)
        return self.readout(x)

    def _attend(self, queries: Tensor, pairs: Tensor, causal: bool) -> Tensor:
        """(B, T, width) queries of (B, T', 2 width) keys and values -> (B T, width)."""
        by_head = (
            each.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for each in (queries, *pairs.chunk(2, 2))
        )
        query, key, value = by_head
        attended = scaled_dot_product_attention(query, key, value, is_causal=causal)
        return attended.transpose(1, 2).reshape(-1, self.width)


def _grids(stays: Trajectories) -> tuple[list[Tensor], Tensor]:
    """(stays, steps) rows for each group of like lengths, and each row's place among them all.

    A stay is padded with its last row, which comes too late for any real step to attend to it.
    Grouping keeps one long stay from making a whole batch as costly as itself.
    """
    groups = stays.lengths.clamp(min=32).log2().ceil()
    grids, starts, used = [], torch.empty_like(stays.first), 0
    for group in groups.unique().tolist() or [0]:
        members = groups == group
        steps = torch.arange(max(stays.lengths[members].tolist(), default=1), device=groups.device)
        grids.append((stays.first[members, None] + steps).minimum(stays.last[members, None]))
        starts[members] = used + len(steps) * torch.arange(len(grids[-1]), device=groups.device)
        used += grids[-1].numel()
    return grids, starts[stays.stay] + stays.step


def _on(rows: Tensor, x: Tensor) -> Tensor:
    return x.index_select(0, rows.flatten()).unflatten(0, rows.shape)
