"""What a rule may know: the log of a stay so far, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Chart:
    """The history of B stays that are at the same step. It serves as an actor's memory.

    Attributes:
        features: The D names.
        latest: (B, D) the last value on record; NaN if there has been none.
        earlier: (B, D) `latest` as it was a step ago, or now at the first step.
        actions: (B, t) the actions so far.
    """

    features: list[str]
    latest: np.ndarray
    earlier: np.ndarray
    actions: np.ndarray

    @classmethod
    def opened(cls, features: list[str], seen: np.ndarray) -> Self:
        return cls(features, seen, seen, np.empty((len(seen), 0), dtype=int))

    def updated(self, seen: np.ndarray, previous: np.ndarray) -> Self:
        latest = np.where(np.isnan(seen), self.latest, seen)
        return type(self)(self.features, latest, self.latest, np.c_[self.actions, previous])

    def __len__(self) -> int:
        return len(self.latest)

    def __getitem__(self, kept: np.ndarray) -> Self:
        return replace(
            self, latest=self.latest[kept], earlier=self.earlier[kept], actions=self.actions[kept]
        )

    @property
    def step(self) -> int:
        return self.actions.shape[1]

    def value(self, name: str, default: float = np.nan) -> np.ndarray:
        values = self.latest[:, self.features.index(name)]
        return np.where(np.isnan(values), default, values)

    def change(self, name: str) -> np.ndarray:
        return self.value(name) - self.earlier[:, self.features.index(name)]


Rule = Callable[[Chart], np.ndarray]
"""From a chart to (B, K) action probabilities."""
