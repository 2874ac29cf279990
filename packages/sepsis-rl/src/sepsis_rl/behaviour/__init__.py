"""Models of the clinicians' policy, b(a | s)."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor

from sepsis_data.trajectories import Trajectories


@dataclass(frozen=True)
class Behaviour:
    """A forest's action probabilities, none of them zero."""

    forest: ExtraTreesClassifier

    @classmethod
    def fit(cls, log: Trajectories, seed: int = 0) -> Self:
        forest = ExtraTreesClassifier(20, min_samples_leaf=20, random_state=seed)
        return cls(forest.fit(log.states[:30_000], log.actions[:30_000].clamp(min=0)))

    def __call__(self, log: Trajectories) -> Tensor:
        table = torch.zeros(len(log.actions), log.n_actions)
        table[:, self.forest.classes_] = torch.tensor(self.forest.predict_proba(log.states)).float()
        return 0.99 * table + 0.01 / log.n_actions

    def summary(self) -> dict[str, Any]:
        return {"model": "forest", "log_likelihoods": {}, "calibration": []}
