"""A GRU over the stay, as the plain RNN and as the approximate information state.

Killian et al. 2020, "An Empirical Study of Representation Learning for Reinforcement Learning in
Healthcare".
"""

from typing import Any

from torch import Tensor, nn

from sepsis_encoders.decoder import mlp
from sepsis_encoders.recurrent import Recurrent


class AIS(Recurrent):
    """z_t = GRU(MLP(o_t, c, a_{t-1}), z_{t-1}), with layers of 64 and 128 in the MLP."""

    def __init__(self, latent: int = 128, **kwargs: Any) -> None:
        super().__init__(latent=latent, **kwargs)
        self.network, self.cell = mlp(self.n_inputs, 64, 128), nn.GRUCell(128, latent)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.network(inputs).relu()

    def update(self, x: Tensor, memory: Tensor | None) -> Tensor:
        return self.cell(x, memory)


class RNN(AIS):
    """The same network, whose decoder is not told a_t."""

    def __init__(self, latent: int = 64, inject_action: bool = False, **kwargs: Any) -> None:
        super().__init__(latent=latent, inject_action=inject_action, **kwargs)
