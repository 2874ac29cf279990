"""Evenly spaced moments for each stay, laid end to end so that arrays can hold them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sepsis_data.databases.engine import Connection

HOUR = 3600


@dataclass(frozen=True)
class Grid:
    """Stay s has the moments start[s] + k * step, in seconds, for each k below n[s]."""

    start: np.ndarray
    n: np.ndarray
    step: int

    @classmethod
    def of(cls, db: Connection, table: str, step: int) -> Self:
        """From a table of `stay`, `start` and `n`. Stays that it lacks have no moments."""
        columns = "coalesce(start, 0) AS start, coalesce(n, 0) AS n"
        query = f"SELECT {columns} FROM stays LEFT JOIN {table} USING (stay) ORDER BY stay"
        return cls(**db.execute(query).fetchnumpy(), step=step)

    def __len__(self) -> int:
        return int(self.n.sum())

    @cached_property
    def ends(self) -> np.ndarray:
        """The position after each stay's last moment."""
        return np.cumsum(self.n)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The position of each stay's first moment."""
        return self.ends - self.n

    @cached_property
    def stays(self) -> np.ndarray:
        """The stay at each position."""
        return np.repeat(np.arange(len(self.n)), self.n)

    @cached_property
    def times(self) -> np.ndarray:
        """The moment at each position."""
        k = np.arange(len(self)) - self.firsts[self.stays]
        return self.start[self.stays] + k * self.step

    def position(self, stay: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Of the stay's first moment at or after `time`; its `ends` if there is none."""
        k = (time - self.start[stay] + (self.step - 1)) // self.step
        return self.firsts[stay] + np.clip(k, 0, self.n[stay])
