"""The autoencoder baseline, which has no memory beyond the previous action."""

from typing import Any

from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.decoder import mlp
from sepsis_encoders.encoder import Encoder


class Autoencoder(Encoder):
    """z_t = MLP(o_t, c, a_{t-1}), with hidden layers of 64 and 128."""

    def __init__(self, lr: float = 5e-4, **kwargs: Any) -> None:
        super().__init__(lr=lr, **kwargs)
        self.network = mlp(self.n_inputs, 64, 128, self.latent)

    def forward(self, stays: Trajectories) -> Tensor:
        return self.network(self.inputs(stays))

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        return self.network(self.join(observations, static, previous_actions)), static[:, :0]
