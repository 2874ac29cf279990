"""What recurrent encoders share: one update, run over whole stays or a step at a time."""

from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.encoder import Encoder
from sepsis_graphs.timeline import Timeline


class Recurrent(Encoder):
    """A subclass gives `update`, and may give `embed`, which runs on all steps at once."""

    rows_kept = float("inf")
    """In a batch of more rows, the backward pass repeats each update in place of storing it."""

    def embed(self, inputs: Tensor) -> Tensor:
        """What `update` needs of (N, D + S + K) rows of o_t, c and a_{t-1}."""
        return inputs

    def update(self, x: Tensor, memory: Tensor | None) -> Tensor:
        """(B, M) the memory after a step. It is None before the first."""
        raise NotImplementedError

    def read(self, memory: Tensor) -> Tensor:
        """(B, d) the state that a memory holds."""
        return memory[:, : self.latent]

    def forward(self, stays: Trajectories) -> Tensor:
        timeline = Timeline(stays)
        return self.unroll(self.embed(self.inputs(stays).index_select(0, timeline.rows)), timeline)

    def unroll(self, embedded: Tensor, timeline: Timeline) -> Tensor:
        """(N, d) states in the stays' order, from `update`'s inputs in the timeline's."""
        update = self.update
        if len(embedded) > self.rows_kept and torch.is_grad_enabled():
            update = partial(checkpoint, update, use_reentrant=False)
        # DDP needs a gradient for every weight, and a first step may not use them all.
        sizes = timeline.sizes + [0] * (len(timeline.sizes) == 1)
        memory, states = None, []
        for x in embedded.split(sizes):
            memory = update(x, memory if memory is None else memory[: len(x)])
            states.append(self.read(memory))
        return timeline.restore(torch.cat(states))

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        x = self.embed(self.join(observations, static, previous_actions))
        memory = self.update(x, memory)
        return self.read(memory), memory
