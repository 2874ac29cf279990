"""Whether a patient is like those that a policy was learned from."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import torch
from torch import Tensor

from sepsis_data.privacy import FEWEST
from sepsis_data.trajectories import Trajectories

RIDGE = 0.1
USUAL = 0.99
ROWS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The Mahalanobis distance of scaled features from the training mean, and a limit on it.

    Attributes:
        whitening: (D, D) such that the distance is |x W|.
        limit: The distance within which 99% of held-out steps lie.
    """

    whitening: Tensor
    limit: float

    @classmethod
    def fit(cls, training: Trajectories, held_out: Trajectories) -> Self:
        chunks = (each.double() for each in training.states.split(ROWS_AT_ONCE))
        squares = reduce(torch.add, (x.T @ x for x in chunks)) / len(training.actions)
        identity = torch.eye(len(squares), dtype=squares.dtype)
        # The covariance of a handful of patients would give their rows away.
        spread = squares if len(training.patients.unique()) >= FEWEST else identity
        whitening = torch.linalg.cholesky(torch.linalg.inv(spread + RIDGE * identity)).float()
        distances = (held_out.states @ whitening).norm(dim=1).sort().values
        return cls(whitening, float(distances[int(USUAL * len(distances))]))

    def is_unfamiliar(self, stays: Trajectories) -> Tensor:
        """(N,)"""
        return (stays.states @ self.whitening).norm(dim=1) > self.limit
