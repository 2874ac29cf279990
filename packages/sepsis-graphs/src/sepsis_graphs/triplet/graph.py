"""The bipartite graph of patients and features, held as a dense (N, M) matrix of edge weights.

Equation numbers are those of "Sepsis Prediction Using Graph Convolutional Networks over
Patient-Feature-Value Triplets".
"""

import torch
from torch import Tensor

from sepsis_data.patients.datamodule import Patients

N_SUMMARIES = 4


def edge_weights(patients: Patients, imputed_weight: float) -> Tensor:
    """(N, M) w: the value v, scaled down where m says that it was imputed."""
    return torch.lerp(
        patients.values * imputed_weight,
        patients.values,
        patients.observed.to(patients.values.dtype),
    )


def degrees(weights: Tensor, dim: int) -> Tensor:
    """Equation 3 with the self-loop, of patients (`dim` 1) or of features (`dim` 0).

    Weights have signs, so their sum could be zero or negative. Summing their sizes keeps every
    degree at 1 or more, and the spectrum of the normalised adjacency within [-1, 1].
    """
    return 1 + weights.abs().sum(dim)


def summaries(values: Tensor) -> Tensor:
    """(N, 4) equation 7: the mean, maximum, minimum and variance of each patient's values."""
    mean = values.mean(1)
    variance = values.square().mean(1) - mean.square()
    return torch.stack([mean, values.amax(1), values.amin(1), variance], dim=1)


def edge_list(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Equations 1 to 3 as PyG takes them: (2, E) node numbers, patients first, and (E,) weights."""
    patient, feature = weights.nonzero(as_tuple=True)
    degree = torch.cat([degrees(weights, 1), degrees(weights, 0)])
    nodes, weight = torch.arange(len(degree), device=weights.device), weights[patient, feature]
    source = torch.cat([patient, feature + len(weights), nodes])
    target = torch.cat([feature + len(weights), patient, nodes])
    adjacency = torch.cat([weight, weight, torch.ones_like(degree)])
    return torch.stack([source, target]), adjacency * (degree[source] * degree[target]).rsqrt()
