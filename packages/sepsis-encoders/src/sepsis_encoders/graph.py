"""Encoders that read a stay as a graph."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.encoder import Encoder
from sepsis_graphs.gatv2 import SnapshotGATv2
from sepsis_graphs.network import SnapshotNetwork
from sepsis_graphs.sage import SnapshotSAGE
from sepsis_graphs.stepping import advance


class GraphEncoder(Encoder):
    """z_t is a graph network's summary of the snapshot at step t.

    Args:
        depth: The number of graph layers.
        width: Of each layer.
        action_nodes: Whether each timestep node also holds the previous action.
    """

    network_class: type[SnapshotNetwork]
    shared_depth: int
    """The deepest stack whose snapshots share all their work, so that it needs no history."""

    def __init__(
        self, depth: int, width: int = 64, action_nodes: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.action_nodes = action_nodes
        self.sees_actions = action_nodes or self.network_class.uses_edge_attributes
        node_size = self.n_features + self.n_actions * action_nodes
        self.network = self.network_class(
            node_size, self.n_static, self.n_actions, width, depth, self.latent
        )

    def forward(self, stays: Trajectories) -> Tensor:
        return self.network(self._nodes(stays))

    def predict_next(self, stays: Trajectories) -> Tensor:
        pooled = self.network.pooled(self._nodes(stays))
        return self.decoder(pooled, stays.one_hot(stays.actions), self.network.readout)

    def advance(
        self, observations: Tensor, static: Tensor, previous_actions: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        if len(self.network.layers) > self.shared_depth:
            return super().advance(observations, static, previous_actions, memory)
        if self.action_nodes:
            observations = self.join(observations, static[:, :0], previous_actions)
        return advance(self.network, observations, static, previous_actions, memory)

    def last(self, stays: Trajectories) -> Tensor:
        return self.network.last(self._nodes(stays))

    def _nodes(self, stays: Trajectories) -> Trajectories:
        if not self.action_nodes:
            return stays
        previous = stays.one_hot(stays.previous_actions)
        return replace(stays, observations=torch.cat([stays.observations, previous], 1))


class GraphSAGE(GraphEncoder):
    """Mean-aggregating GraphSAGE. Without `action_nodes` it sees no action."""

    network_class = SnapshotSAGE
    shared_depth = 2

    def __init__(self, depth: int = 2, **kwargs: Any) -> None:
        super().__init__(depth=depth, **kwargs)


class GATv2(GraphEncoder):
    """Graph attention, which sees actions as edge attributes."""

    network_class = SnapshotGATv2
    shared_depth = 1

    def __init__(self, depth: int = 1, **kwargs: Any) -> None:
        super().__init__(depth=depth, **kwargs)
