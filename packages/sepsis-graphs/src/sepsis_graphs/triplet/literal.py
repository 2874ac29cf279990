"""The paper's equations as they are written, by PyG on the edge list: the dense form's oracle."""

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import GCNConv

from sepsis_data.patients.datamodule import Patients
from sepsis_graphs.triplet.graph import edge_list, edge_weights, summaries
from sepsis_graphs.triplet.network import TripletNetwork


class LiteralGCN:
    """Runs a network's own weights on the whole graph of the patients that it is connected to."""

    def __init__(self, network: TripletNetwork, patients: Patients) -> None:
        self.network, self.patients = network, patients
        self.edges = edge_list(edge_weights(patients, network.imputed_weight))
        self.summaries, width = summaries(patients.values), network.first.shape[1]
        self.conv = GCNConv(width, width, normalize=False, bias=False)

    def __call__(self) -> Tensor:
        """(K, N) logits."""
        members = range(len(self.network.z))
        return self.network.head(torch.stack([self.embed(member) for member in members]))

    def embed(self, member: int) -> Tensor:
        network, categories = self.network, self.patients.categories
        e = network.e[member][torch.arange(categories.shape[1]), categories].flatten(1)
        patients = torch.cat([self.summaries, e], dim=1) @ network.phi[member]
        features = network.embeddings()[member] @ network.psi[member]
        first = self._layer(torch.cat([patients, features]), network.first[member])
        return (self._layer(first, network.second[member]) + first)[: len(patients)]

    def _layer(self, states: Tensor, weight: Tensor) -> Tensor:
        passed = functional_call(self.conv, {"lin.weight": weight.T}, (states, *self.edges))
        return F.dropout(F.leaky_relu(passed), self.network.dropout, self.network.training)
