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
