"""The advice of a learner that was trained once for each fold of the patients."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True, eq=False)
class CrossFitted:
    """A policy's table for B stays of N steps, in which no patient's policy learned from them.

    Attributes:
        probabilities: (N, K) by the policy that did not see the row's patient.
        folds: (B,) each stay's fold, from 0.
        neighbour: (N, K) the same rows by the next fold's policy. How far they are from
            `probabilities` measures how unstable the learner is.
    """

    probabilities: Tensor
    folds: Tensor
    neighbour: Tensor

    def inflation(self, behaviour: Tensor) -> float:
        """By how much the SD of a cross-fitted estimate exceeds that of a fixed policy's.

        Each fold's outcomes shape the other folds' policies. The part of a policy that is fitted
        to noise therefore counts twice in the variance. Two folds' policies share all but one of
        their training folds, so their gap shows only that fraction of the noise.
        """
        gap = (self.probabilities - self.neighbour).square().sum()
        departures = sum(
            (p - behaviour).square().sum() for p in (self.probabilities, self.neighbour)
        )
        noise = (len(self.folds.unique()) - 1) * float(gap / max(float(departures), 1e-12))
        return (1 + min(1.0, noise)) ** 0.5


def table_of(policy: Tensor | CrossFitted) -> Tensor:
    """(N, K) the probabilities that are judged."""
    return policy.probabilities if isinstance(policy, CrossFitted) else policy
