"""What the graph networks share: layers of PyG convolutions, pooling, and deep stacks."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, MessagePassing, global_mean_pool

from sepsis_data.errors import require_positive
from sepsis_data.trajectories import Trajectories
from sepsis_graphs.graph import (
    HAS,
    NEXT,
    OF,
    PATIENT,
    TIMESTEP,
    patient_features,
    snapshot_batch,
    snapshot_nodes,
)
from sepsis_graphs.timeline import Timeline

Relation = tuple[str, str, str]


def add_product(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """total += x W^T, with no temporary. Autocast skips in-place operations, hence the casts."""
    return total.addmm_(x.to(total.dtype), weight.T.to(total.dtype))


class SnapshotNetwork(nn.Module):
    """Maps the snapshot of every step to a vector, without building the snapshots.

    A layer is one convolution for each relation, summed, then a ReLU. After the last, nodes are
    averaged by type, the two averages are added, and a linear layer gives the output.

    Args:
        n_features: D, the width of a timestep node.
        n_static: S, the width of the patient node. It may be 0.
        n_actions: K.
        width: Of every layer.
        depth: The number of layers.
        n_outputs: The width of the result.
    """

    uses_edge_attributes: bool
    nodes_at_once = 2**16
    """Stacks too deep to share prefixes build snapshots, with about this many nodes at a time."""

    def __init__(
        self, n_features: int, n_static: int, n_actions: int, width: int, depth: int, n_outputs: int
    ) -> None:
        super().__init__()
        require_positive(width=width, depth=depth)
        sizes = [(max(n_static, 1), n_features), *[(width, width)] * (depth - 1)]
        self.layers = nn.ModuleList(
            HeteroConv(self.convolutions(*each, n_actions, width)) for each in sizes
        )
        self.readout = nn.Linear(width, n_outputs)

    def convolutions(
        self, patient: int, timestep: int, n_actions: int, width: int
    ) -> dict[Relation, MessagePassing]:
        """One layer's convolution for each relation, given the widths of its inputs."""
        raise NotImplementedError

    def layer(self, index: int) -> list[MessagePassing]:
        """The convolutions of `HAS`, `OF` and `NEXT`."""
        layer: HeteroConv = self.layers[index]
        return [layer.convs[relation] for relation in (HAS, OF, NEXT)]

    def first_layer(
        self, patient: Tensor, timesteps: Tensor, actions: Tensor, timeline: Timeline
    ) -> tuple[Tensor, Tensor]:
        """Snapshot t's patient node, and timestep node t, which every later snapshot shares.

        All have a row for each place of the timeline; `actions` are the previous ones.
        """
        raise NotImplementedError

    def pool(self, patient: Tensor, timesteps: Tensor, timeline: Timeline) -> Tensor | None:
        """The pooled nodes from those of the first layer, or None if the stack is too deep."""
        return patient + timeline.running_mean(timesteps) if len(self.layers) == 1 else None

    def forward(self, stays: Trajectories) -> Tensor:
        """(N, n_outputs), equal to `on_graphs` of the snapshot of each row."""
        return self.readout(self.pooled(stays))

    def pooled(self, stays: Trajectories) -> Tensor:
        """(N, width), which `readout` turns into the output."""
        timeline = Timeline(stays)
        patient, timesteps = self.first_layer(
            patient_features(stays).index_select(0, timeline.stay),
            stays.observations.index_select(0, timeline.rows),
            stays.previous_actions[timeline.rows],
            timeline,
        )
        pooled = self.pool(patient, timesteps, timeline)
        if pooled is not None:
            return timeline.restore(pooled)
        return self._deeper(stays, *map(timeline.restore, (patient, timesteps)))

    def last(self, stays: Trajectories) -> Tensor:
        """(B, n_outputs) for each stay's latest snapshot alone."""
        return self.on_graphs(snapshot_batch(stays, stays.last))

    def on_graphs(self, graphs: HeteroData) -> Tensor:
        """(graphs, n_outputs) for a PyG batch of literal snapshots, by PyG's own layers."""
        return self.readout(self._pool_graphs(graphs, graphs.x_dict, self.layers))

    def _deeper(self, stays: Trajectories, patient: Tensor, timesteps: Tensor) -> Tensor:
        def pool_chunk(rows: Tensor) -> Tensor:
            shown, _ = snapshot_nodes(stays, rows)
            nodes = {PATIENT: patient[rows], TIMESTEP: timesteps.index_select(0, shown)}
            return self._pool_graphs(snapshot_batch(stays, rows), nodes, self.layers[1:])

        rows = torch.arange(len(patient), device=patient.device)
        chunk = (stays.step + 1).cumsum(0) // self.nodes_at_once
        chunks = rows.split(chunk.unique_consecutive(return_counts=True)[1].tolist() or [0])
        if len(chunks) == 1:
            return pool_chunk(rows)
        return torch.cat([checkpoint(pool_chunk, each, use_reentrant=False) for each in chunks])

    def _pool_graphs(
        self, graphs: HeteroData, nodes: dict[str, Tensor], layers: Iterable[nn.Module]
    ) -> Tensor:
        edges = {"edge_attr_dict": graphs.edge_attr_dict} if self.uses_edge_attributes else {}
        for layer in layers:
            nodes = {k: x.relu() for k, x in layer(nodes, graphs.edge_index_dict, **edges).items()}
        patient = nodes[PATIENT]
        return patient + global_mean_pool(nodes[TIMESTEP], graphs[TIMESTEP].batch, len(patient))
