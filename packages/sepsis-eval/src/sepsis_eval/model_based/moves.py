"""A log as moves between abstract states, each with the change in prognosis that it brought."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.prognosis import following


@dataclass(frozen=True, eq=False)
class Moves:
    """The N decisions of B stays, on Z states and K actions.

    Whatever the prognosis, a stay's first value plus all its gains is its outcome. So a policy's
    value is a sum of gains too. A good prognosis makes the gains small, and clears them of the
    differences in severity that remain within a state.

    Attributes:
        stays: The log without its unknown actions.
        states: (N,)
        values: (N,) the prognosis at each decision.
        size: Z.
        horizon: The most steps that any stay has. What follows that step is counted apart, in a
            second copy of the states, since a time limit may be what ends the stay there.
    """

    stays: Trajectories
    states: np.ndarray
    values: np.ndarray
    size: int
    horizon: int

    @classmethod
    def of(cls, log: Trajectories, states: np.ndarray, values: np.ndarray, size: int) -> Self:
        """From (N,) states and prognoses for every row of the log."""
        stays, known = log.decided(), (log.actions != UNKNOWN).numpy()
        return cls(
            stays, states[known], values[known].astype(float), size, int(stays.lengths.max())
        )

    @cached_property
    def actions(self) -> np.ndarray:
        return self.stays.actions.numpy()

    @cached_property
    def patients(self) -> np.ndarray:
        """(N,) codes from 0 up."""
        return self.stays.patients.unique(return_inverse=True)[1][self.stays.stay].numpy()

    @cached_property
    def goes_on(self) -> np.ndarray:
        return ~self.stays.is_last.numpy()

    @cached_property
    def gains(self) -> np.ndarray:
        """(N,) the next prognosis, or the outcome, minus this one."""
        return following(self.values, self.stays) - self.values

    @cached_property
    def sources(self) -> np.ndarray:
        """(N,) the state, plus Z at the horizon."""
        return self.states + self.size * (self.stays.step.numpy() == self.horizon - 1)

    @cached_property
    def cells(self) -> np.ndarray:
        """(N,) the pair of source and action."""
        return self.sources * self.stays.n_actions + self.actions

    @cached_property
    def counts(self) -> np.ndarray:
        """(2Z, K) the moves in each cell."""
        return self.by_cell(None)

    @cached_property
    def visits(self) -> np.ndarray:
        """(2Z,) the moves from each source."""
        return self.counts.sum(1)

    def by_cell(self, values: np.ndarray | None) -> np.ndarray:
        """(2Z, K) sums of (N,) values."""
        sums = np.bincount(self.cells, values, 2 * self.size * self.stays.n_actions)
        return sums.reshape(2 * self.size, -1)

    def by_source(self, values: np.ndarray) -> np.ndarray:
        """(2Z,) sums of (N,) values."""
        return np.bincount(self.sources, values, 2 * self.size)

    def means(self, values: np.ndarray) -> np.ndarray:
        """(2Z,) means of (N,) values; 0 for a source without moves."""
        return self.by_source(values) / self.visits.clip(min=1)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """(N,) values less the mean of their source."""
        return values - self.means(values)[self.sources]
