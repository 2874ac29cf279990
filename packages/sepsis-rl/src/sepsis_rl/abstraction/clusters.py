"""Gaussian clusters with one shared diagonal variance, whose number is found from the data."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

MAX_CLUSTERS = 1_000
ROWS_FOR_A_CLUSTER = 25
MIN_VARIANCE = 0.01  # Of standardised features. Discrete ones would otherwise reach 0.
PENALTY = 1.5  # The log-likelihood, for each feature, that a cluster must earn to be kept.
ROUNDS = 4
SEARCHED_ROWS = 300_000  # Of more, a sample finds the clusters, and all then place them.
CHUNK = 256  # Rows whose scores fit in a core's cache.


@dataclass(frozen=True, eq=False)
class Clusters:
    """A mixture of Z Gaussians in D dimensions.

    Attributes:
        means: (Z, D)
        variance: (D,)
        sizes: (Z,) the rows behind each.
    """

    means: Tensor
    variance: Tensor
    sizes: Tensor

    @classmethod
    def fit(cls, x: Tensor, seed: int = 0) -> Self:
        """From (N, D) standardised rows on the CPU.

        Each round splits every cluster in two, moves the means, and merges what differs by no
        more than chance. Unlike k-means, this neither lumps rare states nor cuts up common ones.
        With only a few noisy features it errs towards too many clusters.
        """
        generator = torch.Generator().manual_seed(seed)
        if len(x) > SEARCHED_ROWS:
            sample = x[torch.randperm(len(x), generator=generator)[:SEARCHED_ROWS]]
            return cls.of(x, cls.fit(sample, seed).nearest(x))
        limit = max(1, min(MAX_CLUSTERS, len(x) // ROWS_FOR_A_CLUSTER))
        seeds = x[torch.randperm(len(x), generator=generator)[: (limit + 2) // 3]].unique(dim=0)
        labels = cls(seeds, x.new_ones(x.shape[1]), x.new_ones(len(seeds))).nearest(x)
        for _ in range(ROUNDS):
            labels = _split(x, cls.of(x, labels).nearest(x), generator)
            labels = _merged(x, cls.of(x, labels).nearest(x), limit)
        return cls.of(x, cls.of(x, labels).nearest(x))

    @classmethod
    def of(cls, x: Tensor, labels: Tensor) -> Self:
        """The groups of rows with equal labels, in the order of the labels."""
        labels = _compact(labels)
        return cls.of_sums(x, _sums(x, labels), labels.bincount().to(x.dtype))

    @classmethod
    def of_sums(cls, x: Tensor, sums: Tensor, sizes: Tensor) -> Self:
        """From the (Z, D) sums and (Z,) sizes of groups, which may share rows."""
        means = sums / sizes[:, None]
        variance = (x.square().sum(0) - sizes @ means.square()) / len(x)
        return cls(means, variance.clamp(min=MIN_VARIANCE), sizes)

    def __len__(self) -> int:
        return len(self.means)

    def nearest(self, x: Tensor) -> Tensor:
        """(N,) the likeliest cluster of each row."""
        return self.likeliest(x, 1)[0][:, 0]

    def likeliest(self, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """(N, count) the likeliest clusters of each row, best first, and their posteriors."""
        slopes = (self.means / self.variance).T
        offsets = self.sizes.log() - (slopes * self.means.T).sum(0) / 2
        clusters, logits = torch.empty(len(x), count, dtype=torch.long), x.new_empty(len(x), count)
        for rows, best, top in zip(
            *(each.split(CHUNK) for each in (x, clusters, logits)), strict=True
        ):
            scores, order = torch.addmm(offsets, rows, slopes).numpy(), range(len(rows))
            # A few passes of NumPy's vectorised argmax take a fraction of the time of topk.
            for rank in range(count):
                found = best.numpy()[:, rank] = scores.argmax(1)
                top.numpy()[:, rank], scores[order, found] = scores[order, found], -torch.inf
        return clusters, logits.softmax(1)


def _compact(labels: Tensor) -> Tensor:
    return ((labels.bincount() > 0).cumsum(0) - 1)[labels]


def _sums(x: Tensor, labels: Tensor) -> Tensor:
    return x.new_zeros(int(labels.max()) + 1, x.shape[1]).index_add_(0, labels, x)


def _split(x: Tensor, labels: Tensor, generator: torch.Generator) -> Tensor:
    """Halve each cluster across its principal axis, which power iteration finds."""
    labels = _compact(labels)
    clusters = Clusters.of(x, labels)
    offsets = (x - clusters.means[labels]) / clusters.variance.sqrt()
    along = torch.randn(len(x), 1, generator=generator)
    for _ in range(5):
        axes = torch.nn.functional.normalize(_sums(offsets * along, labels))
        along = (offsets * axes[labels]).sum(1, keepdim=True)
    return 2 * labels + (along[:, 0] > 0)


def _merged(x: Tensor, labels: Tensor, limit: int) -> Tensor:
    """Join mutually nearest clusters while that costs little likelihood, or there are too many."""
    labels = _compact(labels)
    clusters = Clusters.of(x, labels)
    means, sizes = clusters.means / clusters.variance.sqrt(), clusters.sizes
    while len(sizes) > 1:
        costs, own = _merging_costs(means, sizes), torch.arange(len(sizes))
        partners = torch.from_numpy(costs.numpy().argmin(1))
        cost, mutual = costs[own, partners], (partners[partners] == own) & (partners < own)
        cheapest = cost[mutual].sort().values[: 1 + int(mutual.sum()) // 2]
        forced = cheapest[: max(0, len(sizes) - limit)].tolist()
        joins = mutual & (cost <= max([PENALTY * x.shape[1], *forced]))
        if not joins.any():
            break
        into = _compact(torch.where(joins, partners, own))
        totals = _sums(sizes[:, None], into)
        means, sizes = _sums(means * sizes[:, None], into) / totals, totals[:, 0]
        labels = into[labels]
    return labels


def _merging_costs(means: Tensor, sizes: Tensor) -> Tensor:
    """(Z, Z) the log-likelihood lost by each merger, less what it saves on naming the cluster."""
    joint = sizes[:, None] + sizes
    squares = means.square().sum(1)
    distances = torch.addmm(squares[:, None] + squares, means, means.T, alpha=-2)
    own = sizes * sizes.log()
    naming = joint * joint.log() - (own[:, None] + own)
    return (distances * (sizes[:, None] * sizes / 2) / joint - naming).fill_diagonal_(torch.inf)
