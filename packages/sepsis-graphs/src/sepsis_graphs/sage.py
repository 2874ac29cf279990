"""GraphSAGE on every snapshot of a stay, with each matrix product done once a step.

Hamilton, Ying and Leskovec 2017, "Inductive Representation Learning on Large Graphs":
x'_i = W_l mean(x_j over neighbours j) + b + W_r x_i.
"""

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing, SAGEConv

from sepsis_graphs.graph import HAS, NEXT, OF
from sepsis_graphs.network import Relation, SnapshotNetwork
from sepsis_graphs.timeline import Timeline


class SnapshotSAGE(SnapshotNetwork):
    """`SAGEConv` ignores edge attributes, so this network never sees an action."""

    uses_edge_attributes = False

    def convolutions(
        self, patient: int, timestep: int, n_actions: int, width: int
    ) -> dict[Relation, MessagePassing]:
        return {
            HAS: SAGEConv((patient, timestep), width),
            OF: SAGEConv((timestep, patient), width),
            NEXT: SAGEConv(timestep, width),
        }

    def first_layer(
        self, patient: Tensor, timesteps: Tensor, actions: Tensor, timeline: Timeline
    ) -> tuple[Tensor, Tensor]:
        patient, u, v = _terms(self.layer(0), patient, timesteps, timeline)
        return patient, v.add_(u).relu_()

    def pool(self, patient: Tensor, timesteps: Tensor, timeline: Timeline) -> Tensor | None:
        if len(self.layers) != 2:
            return super().pool(patient, timesteps, timeline)
        patient, u, v = _terms(self.layer(1), patient, timesteps, timeline)
        return patient + timeline.prefix_relu_mean(u, v)


def _terms(
    layer: list[SAGEConv], patient: Tensor, timesteps: Tensor, timeline: Timeline
) -> tuple[Tensor, Tensor, Tensor]:
    """A layer's patient node, and u and v such that node i of snapshot t is ReLU(u_t + v_i)."""
    has, of, following = layer
    u = F.linear(patient, has.lin_l.weight, has.lin_l.bias + following.lin_l.bias)
    v = F.linear(timesteps, has.lin_r.weight + following.lin_r.weight)
    v = torch.addmm(v, timeline.previous(timesteps), following.lin_l.weight.T)
    patient = torch.addmm(of.lin_l(timeline.running_mean(timesteps)), patient, of.lin_r.weight.T)
    return patient.relu_(), u, v
