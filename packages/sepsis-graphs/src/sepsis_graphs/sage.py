"""GraphSAGE on every snapshot of a stay, with each matrix product done once a step.

Hamilton, Ying and Leskovec 2017, "Inductive Representation Learning on Large Graphs":
x'_i = W_l mean(x_j over neighbours j) + b + W_r x_i.
"""

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing, SAGEConv

from sepsis_graphs.graph import HAS, NEXT, OF
from sepsis_graphs.network import Relation, SnapshotNetwork, add_product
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
        has, of, following = self.layer(0)
        # The inputs are narrow and need no gradient, so joining them beats several products.
        neighbours = torch.cat([timesteps, timeline.previous(timesteps), patient], 1)
        weights = [
            has.lin_r.weight + following.lin_r.weight,
            following.lin_l.weight,
            has.lin_l.weight,
        ]
        new_timesteps = F.linear(
            neighbours, torch.cat(weights, 1), has.lin_l.bias + following.lin_l.bias
        )
        neighbours = torch.cat([timeline.running_mean(timesteps), patient], 1)
        new_patient = F.linear(
            neighbours, torch.cat([of.lin_l.weight, of.lin_r.weight], 1), of.lin_l.bias
        )
        return new_patient.relu_(), new_timesteps.relu_()

    def pool(self, patient: Tensor, timesteps: Tensor, timeline: Timeline) -> Tensor | None:
        if len(self.layers) != 2:
            return super().pool(patient, timesteps, timeline)
        has, of, following = self.layer(1)
        # Node i of snapshot t is ReLU(u_t + v_i).
        u = F.linear(patient, has.lin_l.weight, has.lin_l.bias + following.lin_l.bias)
        v = F.linear(timesteps, has.lin_r.weight + following.lin_r.weight)
        v = add_product(v, timeline.previous(timesteps), following.lin_l.weight)
        patient = add_product(of.lin_l(timeline.running_mean(timesteps)), patient, of.lin_r.weight)
        return timeline.prefix_relu_mean(u, v).add_(patient.relu_())
