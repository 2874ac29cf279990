"""The baseline that learns no state."""

from typing import Any

import torch
from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.decoder import Decoder
from sepsis_encoders.encoder import Encoder


class Identity(Encoder):
    """z_t = [o_t, c], whatever `latent` says. Its decoder trains, so that its loss compares."""

    sees_actions = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.latent = self.n_features + self.n_static
        self.decoder = Decoder(self.latent, self.n_actions * self.inject_action, self.n_features)

    def forward(self, stays: Trajectories) -> Tensor:
        return stays.states

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        return torch.cat([observations, static], 1), static[:, :0]
