"""The decoupled dynamics module.

Zhang, Satija and Pineau 2018, "Decoupling Dynamics and Reward for Transfer Learning".
"""

from typing import Any

import torch
from torch import Tensor, nn

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_encoders.decoder import gaussian_loss, mlp, next_observations
from sepsis_encoders.encoder import Encoder
from sepsis_graphs.timeline import Timeline


class Dynamics(nn.Module):
    """All that DDM trains its states through: forward and inverse models, and a decoder."""

    def __init__(self, latent: int, n_actions: int, n_features: int) -> None:
        super().__init__()
        self.action = mlp(n_actions, latent, latent, between=nn.ELU) if n_actions else None
        self.mix = nn.Linear(latent * (2 if n_actions else 1), latent)
        self.cell, self.output = nn.LSTMCell(latent, latent), nn.Linear(latent, latent)
        self.observation = mlp(latent, 288, latent, n_features, between=nn.ELU)

    def forward(self, states: Tensor, stays: Trajectories) -> Tensor:
        """(N, d) each row's next state, from the states and actions so far."""
        if self.action is not None:
            states = torch.cat([states, self.action(stays.one_hot(stays.actions))], 1)
        timeline, hidden = Timeline(stays), []
        memory: tuple[Tensor, Tensor] | None = None
        for x in self.mix(states).index_select(0, timeline.rows).split(timeline.sizes):
            h, c = self.cell(x, memory and (memory[0][: len(x)], memory[1][: len(x)]))
            memory = h, c
            hidden.append(h)
        return self.output(timeline.restore(torch.cat(hidden))).tanh()


class DDM(Encoder):
    """z_t = tanh MLP(o_t, c). History and actions reach its dynamics, and not its states."""

    sees_actions = False
    decoder_class = Dynamics
    decoder: Dynamics

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        d = self.latent
        self.network = mlp(self.n_features + self.n_static, d, 288, d, between=nn.ELU)
        self.inverse = mlp(2 * d, d, self.n_actions, between=nn.ELU)

    def forward(self, stays: Trajectories) -> Tensor:
        return self.network(stays.states).tanh()

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        return self.network(torch.cat([observations, static], 1)).tanh(), static[:, :0]

    def decode(self, states: Tensor, stays: Trajectories) -> Tensor:
        return self.decoder.observation(self.decoder(states, stays))

    def objective(self, stays: Trajectories) -> tuple[Tensor, Tensor]:
        history, following, states = (
            stays.without_last_steps(),
            next_observations(stays),
            self(stays),
        )
        now, then = (states.index_select(0, stays.later_rows - back) for back in (1, 0))
        expected = self.decoder(now, history)
        predicted = self.decoder.observation(expected)
        guessed = self.inverse(torch.cat([now, then], 1))
        errors = (
            _error(expected, then.detach())
            + 10 * _error(guessed, stays.one_hot(history.actions)) * (history.actions != UNKNOWN)
            + 0.1 * _error(self.decoder.observation(now), history.observations)
            + 0.1 * _error(predicted, following)
        )
        return errors.sum() + self.acuity_loss(now, history), gaussian_loss(predicted, following)


def _error(predicted: Tensor, target: Tensor) -> Tensor:
    return (predicted - target).square().mean(1)
