"""The worlds of the study: a simulator, how it is seen, and how many stays there are."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from sepsis_data.simulators import Simulator, load_simulator
from sepsis_data.trajectories import Trajectories

_load = lru_cache(maxsize=2)(load_simulator)


@dataclass(frozen=True)
class World:
    """A setting in which estimators meet the truth.

    Attributes:
        simulator: Its name.
        noise: The SD of its observations, if not its default.
        judged: Stays in each judged log.
        other: Stays that policies are learned from.
        alone: Whether the evaluator is denied those other stays.
        traits: How many irrelevant traits each patient has. They are blended into all the
            features, so that states no longer form clusters.
    """

    simulator: str
    noise: float | None = None
    judged: int = 2_786
    other: int = 15_787
    alone: bool = False
    traits: int = 0

    @property
    def truth(self) -> Simulator:
        return _load(self.simulator, self.noise)

    def log(self, stays: int, seed: int) -> tuple[Trajectories, np.ndarray]:
        """Stays under the clinicians, and the hidden state of each step."""
        cohort, hidden = self.truth.log_with_states(stays, seed)
        traits = self.draw_traits(stays, np.random.default_rng([seed, 2])).repeat(cohort.lengths, 0)
        log = Trajectories.of(
            self.features(cohort.steps[self.truth.features].to_numpy(), traits),
            torch.tensor(cohort.steps["action"].to_numpy()),
            torch.tensor(cohort.lengths),
            self.truth.n_actions,
            survived=1 - torch.tensor(cohort.stays["died"].to_numpy()),
        )
        return log, hidden

    def draw_traits(self, stays: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((stays, self.traits))

    def features(self, observations: np.ndarray, traits: np.ndarray) -> Tensor:
        """(N, D + traits) scaled features, as learners and estimators see them."""
        centre, scale, blend = self._lens
        return torch.tensor(np.c_[(observations - centre) / scale, traits] @ blend).float()

    @cached_property
    def _lens(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sample = self.truth.log(500).steps[self.truth.features].to_numpy()
        size = sample.shape[1] + self.traits
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((size, size)))[0]
        return sample.mean(0), sample.std(0), rotation if self.traits else np.eye(size)


WORLDS = {
    "icu-sepsis": World("icu-sepsis"),
    "icu-sepsis, noise 0.3": World("icu-sepsis", noise=0.3),
    "icu-sepsis, noise 0.7": World("icu-sepsis", noise=0.7),
    "icu-sepsis, noise 1.0": World("icu-sepsis", noise=1.0),
    "icu-sepsis, alone": World("icu-sepsis", alone=True),
    "icu-sepsis, 300 stays": World("icu-sepsis", judged=300, other=1_700),
    "icu-sepsis, 50 stays": World("icu-sepsis", judged=50, other=283),
    "icu-sepsis, harsh": World("icu-sepsis-harsh"),
    "diabetes": World("diabetes"),
    "diabetes, 300 stays": World("diabetes", judged=300, other=1_700),
    "diabetes, 50 stays": World("diabetes", judged=50, other=283),
    "diabetes, blended": World("diabetes", traits=8),
    "diabetes, confounded": World("diabetes-confounded"),
}
