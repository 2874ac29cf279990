"""Layer-wise relevance propagation by the epsilon rule, for the learners' stacked networks.

Bach et al. 2015, "On Pixel-Wise Explanations for Non-Linear Classifier Decisions by Layer-Wise
Relevance Propagation".
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from sepsis_rl.networks import Spread, StackedBatchNorm, StackedLinear

EPSILON = 1e-6
AFFINE = (StackedLinear, StackedBatchNorm, Spread)  # Batch norm is affine once it is trained.


def covers(network: nn.Module) -> bool:
    """Whether the rule is defined for each of its layers."""
    return all(isinstance(layer, (*AFFINE, nn.ReLU)) for layer in _layers(network))


def propagate(
    network: nn.Module, states: Tensor, shares: Tensor, origin: Tensor, epsilon: float = EPSILON
) -> Tensor:
    """(S, N, d) each input's relevance to each seed's weighted sum of its outputs.

    Args:
        network: S stacked networks in evaluation mode, which `covers` accepts.
        states: (N, d) inputs.
        shares: (S, N, K) the weight of each output; one-hot to explain one logit.
        origin: (d,) the input that has no relevance. The first layer's bias takes it in. From a
            far origin, a feature that never varies would be as relevant as any.
        epsilon: Keeps a unit whose output is near 0 from passing on an unbounded relevance.
    """
    x, affine = states.expand(len(shares), -1, -1), []
    with torch.enable_grad():
        for layer in _layers(network):
            inputs = x.detach().requires_grad_()
            x = layer(inputs)
            if isinstance(layer, AFFINE):  # Relevance passes through a ReLU unchanged.
                affine.append((inputs, x))
    relevance = shares * x.detach()
    for depth, (inputs, z) in reversed(list(enumerate(affine))):
        per_unit = relevance / (z.detach() + torch.where(z < 0, -epsilon, epsilon))
        # The gradient of an affine layer is the product with its weights: sum_k w_jk R_k / z_k.
        (weighted,) = torch.autograd.grad(z, inputs, per_unit)
        relevance = weighted * (inputs.detach() - (0 if depth else origin))
    return relevance


def _layers(network: nn.Module) -> Iterator[nn.Module]:
    if isinstance(network, nn.Sequential):
        for each in network:
            yield from _layers(each)
    else:
        yield network
