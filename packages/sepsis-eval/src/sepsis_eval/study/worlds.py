"""The worlds of the study: a simulator, how it is seen, and how many stays there are."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from sepsis_data.preparation import Preparation
from sepsis_data.simulators import CONTINUOUS, PLANTED, TABULAR, Process, Simulator
from sepsis_data.sources import SimulatorOptions
from sepsis_data.trajectories import Trajectories

ALL_STAYS = 18_573
SIZES = {"": ALL_STAYS, ", 2786 stays": 2_786, ", 300 stays": 300}
SCALING_STAYS = 3_000

_load = lru_cache(maxsize=2)(SimulatorOptions.world)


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
            features, so that states no longer form clusters. For tabular simulators.
        structure: Which continuous world of its kind.
        courses: For a planted world, the DATA whose feature courses it resamples.
    """

    simulator: str
    noise: float | None = None
    judged: int = 2_786
    other: int = 15_787
    alone: bool = False
    traits: int = 0
    structure: int = 0
    courses: str | None = None

    def drawn(self, structure: int, courses: str | None = None) -> Self:
        """This world with another structure, and a user's courses, as far as it takes them."""
        if self.simulator in TABULAR:
            return self
        courses = courses if self.simulator in PLANTED else None
        return replace(self, structure=structure, courses=courses or self.courses)

    @property
    def truth(self) -> Process:
        options = SimulatorOptions(noise=self.noise, structure=self.structure, courses=self.courses)
        return _load(options, self.simulator)

    @cached_property
    def preparation(self) -> Preparation:
        """How a continuous world's logs are scaled, and what any world's actions are."""
        return Preparation.fit(self.truth.log(SCALING_STAYS))

    def log(self, stays: int, seed: int) -> tuple[Trajectories, Any]:
        """Stays under the clinicians, and what candidates need beside them.

        That is the hidden state of each step or, in a continuous world, the cohort.
        """
        if not isinstance(self.truth, Simulator):
            cohort = self.truth.log(stays, seed)
            return self.preparation(cohort), cohort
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


def _at_each_size(*simulators: str) -> dict[str, World]:
    return {
        name + suffix: World(name, judged=stays, alone=True)
        for name in simulators
        for suffix, stays in SIZES.items()
    }


WORLDS = _at_each_size(*CONTINUOUS, "icu-sepsis", "diabetes") | {
    "icu-sepsis, held out": World("icu-sepsis"),
    "icu-sepsis, noise 0.3": World("icu-sepsis", noise=0.3),
    "icu-sepsis, noise 0.7": World("icu-sepsis", noise=0.7),
    "icu-sepsis, noise 1.0": World("icu-sepsis", noise=1.0),
    "icu-sepsis, alone": World("icu-sepsis", alone=True),
    "icu-sepsis, 50 stays": World("icu-sepsis", judged=50, other=283),
    "icu-sepsis, harsh": World("icu-sepsis-harsh"),
    "diabetes, held out": World("diabetes"),
    "diabetes, 50 stays": World("diabetes", judged=50, other=283),
    "diabetes, blended": World("diabetes", traits=8),
    "diabetes, confounded": World("diabetes-confounded"),
}
PLANTED_WORLDS = _at_each_size(*PLANTED)
"""The worlds that need a user's courses."""
