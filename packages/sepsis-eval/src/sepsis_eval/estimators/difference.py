"""An estimated difference in survival, with what its interval is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot
from typing import Self

import torch
from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_eval.intervals import LEVEL, Estimate, critical_value


@dataclass(frozen=True, eq=False)
class Difference:
    """V(pi) - V(b) on B stays.

    Attributes:
        value: The estimate.
        influence: (B,) each stay's term in the estimate's error. They sum to about 0.
        leverage: (B,) by how much the estimate is higher if each stay survives than if it dies.
        allowance: The SD of the bias that the working model's shrinkage may leave.
        exposure: The bias from a hidden confounder of each decision, for a unit of its strength.
        action_weights: (K,) by how much the estimate rises, for each stay, when a decision's
            surprise in that action goes with a unit of unexplained survival.
        understated: A further SD of the bias, on one side only: upwards if it is positive.
        unrecorded: The least and the most that the decisions which are not on record can add.
    """

    value: float
    influence: Tensor
    leverage: Tensor
    allowance: float
    exposure: float
    action_weights: Tensor
    understated: float = 0.0
    unrecorded: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def zero(cls, stays: int, n_actions: int) -> Self:
        """That of usual care from itself."""
        none = torch.zeros(stays, dtype=torch.float64)
        return cls(0.0, none, none, 0.0, 0.0, torch.zeros(n_actions))

    def standard_error(self, patients: Tensor) -> float:
        """With the stays of each of (B,) `patients` as one cluster, and the allowance."""
        return hypot(float(by_patient(self.influence, patients).norm()), self.allowance)

    def interval(self, log: Trajectories, level: float = LEVEL) -> Estimate:
        """On the stays of that `log`. For one arm it is like Wilson's, and for two like Newcombe's.

        A standard error alone is 0 for six patients who all survived. So each end is z errors
        away, by the variance that the estimate would have if the truth were there. The stays that
        count for the estimate and those that count against it each add their own doubt.
        """
        error, z = self.standard_error(log.patients), critical_value(level)
        flips = self.leverage * (1 - 2 * log.survived.double())
        added = flips.new_zeros(2)
        for arm in (self.leverage > 0, self.leverage < 0):
            added += _added_variances(flips * arm, self.influence * arm, log.patients, z)
        understated = flips.new_tensor([-self.understated, self.understated])
        variances = error**2 + understated.clamp(min=0) ** 2 + added.clamp(min=0)
        below, above = (z * variances.sqrt()).tolist()
        least, most = self.unrecorded
        return Estimate(self.value, self.value - below + least, self.value + above + most)

    def scaled(self, factor: float) -> Self:
        least, most = sorted(factor * end for end in self.unrecorded)
        return replace(
            self,
            value=factor * self.value,
            influence=factor * self.influence,
            leverage=factor * self.leverage,
            allowance=abs(factor) * self.allowance,
            understated=factor * self.understated,
            unrecorded=(least, most),
        )

    def __sub__(self, other: Self) -> Self:
        """Two estimates on the same stays. Their biases are as alike as their errors are."""
        alike = float(torch.cosine_similarity(self.influence, other.influence, dim=0, eps=1e-12))
        ours, theirs = self.allowance, other.allowance
        (least, most), (their_least, their_most) = self.unrecorded, other.unrecorded
        return replace(
            self,
            value=self.value - other.value,
            influence=self.influence - other.influence,
            leverage=self.leverage - other.leverage,
            allowance=max(0, ours**2 + theirs**2 - 2 * alike * ours * theirs) ** 0.5,
            understated=self.understated - other.understated,
            unrecorded=(least - their_most, most - their_least),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self], stays: Sequence[Tensor]) -> Self:
        """The mean over disjoint sets of stays, each with its own estimate, by their sizes."""
        shares = torch.tensor([len(each) for each in stays], dtype=torch.float64)
        influence, leverage = torch.empty(2, int(shares.sum()), dtype=torch.float64)
        shares /= shares.sum()
        for part, indices, share in zip(parts, stays, shares, strict=True):
            influence[indices], leverage[indices] = share * part.influence, share * part.leverage
        figures = torch.tensor(
            [[p.value, p.allowance, p.exposure, p.understated, *p.unrecorded] for p in parts]
        ).double()
        value, allowance, exposure, understated, least, most = (shares @ figures).tolist()
        weights = shares.float() @ torch.stack([part.action_weights for part in parts])
        return cls(
            value, influence, leverage, allowance, exposure, weights, understated, (least, most)
        )


def _added_variances(flips: Tensor, influence: Tensor, patients: Tensor, z: float) -> Tensor:
    """(2,) what an arm's variance gains at the low and the high end of its score interval.

    `flips` says by how much the estimate would rise, had each stay had the other outcome.
    """
    flips, influence = by_patient(flips, patients), by_patient(influence, patients)
    squares, cubes, fourths = (float(flips.pow(power).sum()) for power in (2, 3, 4))
    # How the variance grows with the truth. For n deaths of n it is 1 / (n + z^2).
    slope = cubes / (squares + z**2 * fourths / squares) if squares else 0.0
    skews, error = flips.new_tensor([-z, z]) * slope / 2, influence.norm()
    return (skews + skews.hypot(error)) ** 2 - error**2


def by_patient(influence: Tensor, patients: Tensor) -> Tensor:
    """The sums of (B,) terms over each patient's stays."""
    return torch.bincount(patients.unique(return_inverse=True)[1], influence)
