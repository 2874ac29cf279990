"""The optional loss that asks states to follow severity scores."""

import torch
from torch import Tensor, distributed


def summed_correlation(states: Tensor, scores: Tensor) -> Tensor:
    """Pearson's r of each of (N, d) units with each of (N, A) scores: its mean, times N.

    Under DDP it is that of the whole batch, and the ranks' gradients add up to its gradient.
    """
    z, y = states.double(), scores.double()
    count = _over_ranks(z.new_full((), len(z)))

    def mean(total: Tensor) -> Tensor:
        return _over_ranks(total) / count.clamp(min=1)

    z_mean, y_mean = mean(z.sum(0)), mean(y.sum(0))
    covariance = mean(z.T @ y) - z_mean.outer(y_mean)
    variances = (mean(z.square().sum(0)) - z_mean**2).outer(mean(y.square().sum(0)) - y_mean**2)
    # The floor makes r 0 for a unit or a score that is constant.
    return (covariance * variances.clamp(min=1e-12).rsqrt()).mean().mul(count).float()


def _over_ranks(share: Tensor) -> Tensor:
    if not (distributed.is_available() and distributed.is_initialized()):
        return share
    total = share.detach().clone(memory_format=torch.contiguous_format)
    distributed.all_reduce(total)
    return total + (share - share.detach())
