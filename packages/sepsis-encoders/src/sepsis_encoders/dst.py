"""The deep signature transform, with running signatures of depth 2.

Bonnier et al. 2019, "Deep Signature Transforms".
"""

from typing import Any

import torch
from torch import Tensor, nn

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.chunks import in_chunks
from sepsis_encoders.decoder import mlp
from sepsis_encoders.recurrent import Recurrent
from sepsis_graphs.stepping import LatestStep
from sepsis_graphs.timeline import Timeline

TIME_STEP = 1 / 20
"""Time runs from 0 to 1 over 20 steps. Scaling by the stay's length would reveal its end."""


class SignatureChange(nn.Module):
    """What one segment adds to a linear map of a path's signature.

    The signature has C + C^2 terms. The map is linear, so it can come before the sum over
    segments, and the signature itself is never stored. Paths start from zero.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(channels + channels**2, width, bias=False)

    def forward(self, before: Tensor, now: Tensor) -> Tensor:
        """Two (N, C) points -> (N, width). Level 1 gains the change; level 2, midpoint x change."""
        factors = nn.functional.pad((before + now) / 2, (1, 0), value=1)
        return self.linear((factors.unsqueeze(2) * (now - before).unsqueeze(1)).flatten(1))

    def so_far(self, path: Tensor, timeline: Timeline) -> Tensor:
        """(N, width) the map of the signature up to each point, in the timeline's order."""
        changes = in_chunks(self, timeline.previous(path), path)
        return timeline.running_mean(changes) * (timeline.step + 1).unsqueeze(1)


class SignatureDecoder(nn.Module):
    """[z_t, a_t] -> 64 -> 32, the running signature of that, then -> 64 -> o_{t+1}."""

    def __init__(self, latent: int, n_actions: int, n_features: int) -> None:
        super().__init__()
        self.n_actions, self.path = n_actions, mlp(latent + n_actions, 64, 32)
        self.change, self.output = SignatureChange(32, 64), nn.Linear(64, n_features)
        self.bias = nn.Parameter(torch.zeros(64))

    def forward(self, states: Tensor, stays: Trajectories) -> Tensor:
        timeline = Timeline(stays)
        inputs = torch.cat([states, stays.one_hot(stays.actions)[:, : self.n_actions]], 1)
        path = self.path(inputs.index_select(0, timeline.rows))
        sums = self.change.so_far(path, timeline)
        return self.output(timeline.restore(sums + self.bias).relu())


class DST(Recurrent):
    """A two-layer GRU over the running signature of [inputs, 8 learned channels, time]."""

    decoder_class = SignatureDecoder

    def __init__(self, latent: int = 8, inject_action: bool = False, **kwargs: Any) -> None:
        super().__init__(latent=latent, inject_action=inject_action, **kwargs)
        channels, gates = self.n_inputs + 9, 3 * latent
        self.augment = mlp(self.n_inputs, 32, 8)
        # A GRU's gates are 3d linear maps of its input, so 3d such maps lose nothing.
        self.change = SignatureChange(channels, gates)
        self.lower, self.upper = nn.GRUCell(gates, latent), nn.GRUCell(latent, latent)

    def forward(self, stays: Trajectories) -> Tensor:
        timeline = Timeline(stays)
        inputs = self.inputs(stays).index_select(0, timeline.rows)
        return self.unroll(self._signatures(inputs, timeline), timeline)

    def update(self, x: Tensor, memory: Tensor | None) -> Tensor:
        upper, lower = (None, None) if memory is None else memory.chunk(2, 1)
        lower = self.lower(x, lower)
        return torch.cat([self.upper(lower, upper), lower], 1)

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        inputs = self.join(observations, static, previous_actions)
        cells, path = (None, None) if memory is None else memory.tensor_split([2 * self.latent], 1)
        timeline = LatestStep(inputs, path)
        cells = self.update(self._signatures(inputs, timeline), cells)
        return self.read(cells), torch.cat([cells, timeline.memory], 1)

    def decode(self, states: Tensor, stays: Trajectories) -> Tensor:
        return self.decoder(states, stays)

    def _signatures(self, inputs: Tensor, timeline: Timeline) -> Tensor:
        time = timeline.step.unsqueeze(1).to(inputs.dtype) * TIME_STEP
        return self.change.so_far(torch.cat([inputs, self.augment(inputs), time], 1), timeline)
