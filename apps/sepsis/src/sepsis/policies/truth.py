"""On simulated data, what policies are really worth. Nothing is ever chosen by it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sepsis.policies.policy import Policy
from sepsis_data.cohort import Cohort
from sepsis_data.preparation import Preparation, scaled
from sepsis_data.simulators import SIMULATORS, Simulator, load_simulator
from sepsis_data.trajectories import Trajectories


@dataclass(frozen=True)
class Carried:
    """What a roll-out keeps for each running stay: its first step's static features, and more."""

    static: Tensor
    memory: Tensor | None

    def __getitem__(self, running: np.ndarray) -> "Carried":
        return Carried(self.static[running], None if self.memory is None else self.memory[running])


@dataclass(frozen=True)
class Truth:
    world: Simulator

    @classmethod
    def behind(cls, cohort: Cohort) -> Self | None:
        if cohort.source not in SIMULATORS:
            return None
        return cls(load_simulator(cohort.source, cohort.settings["noise"]))

    @property
    def clinicians(self) -> float:
        return self.world.solve(self.world.clinicians)

    def of_constant(self, probabilities: Tensor) -> float:
        """Of the policy that has these (K,) probabilities whatever the patient."""
        return self.world.solve(np.tile(probabilities.double().numpy(), (len(self.world.start), 1)))

    def of_policy(self, policy: Policy) -> float:
        allowed = policy.limits.table(policy.preparation.actions) if policy.limits else None

        def step(
            observations: Tensor, static: Tensor, previous: Tensor, memory: Tensor | None
        ) -> tuple[Tensor, Tensor]:
            states, memory = policy.encoder.advance(observations, static, previous, memory)
            return policy.act(states, None if allowed is None else allowed[previous]), memory

        return self._roll_out(policy.preparation, step)

    def of_history(
        self, preparation: Preparation, decide: Callable[[Trajectories], Tensor]
    ) -> float:
        """Of `decide`, which maps whole stays to (N, K) probabilities."""

        def step(
            observations: Tensor, static: Tensor, previous: Tensor, memory: Tensor | None
        ) -> tuple[Tensor, Tensor]:
            stays, memory = Trajectories.so_far(
                observations, static, previous, memory, self.world.n_actions
            )
            return decide(stays)[stays.last], memory

        return self._roll_out(preparation, step)

    @torch.no_grad()
    def _roll_out(
        self, preparation: Preparation, step: Callable[..., tuple[Tensor, Tensor]]
    ) -> float:
        def actor(
            observed: np.ndarray, previous: np.ndarray, carried: Carried | None
        ) -> tuple[np.ndarray, Carried]:
            values, n_stays = dict(zip(self.world.features, observed.T, strict=True)), len(observed)
            carried = carried or Carried(scaled(preparation.static, values, n_stays), None)
            observations = scaled(preparation.dynamic, values, n_stays)
            probabilities, memory = step(
                observations, carried.static, torch.tensor(previous), carried.memory
            )
            return probabilities.numpy(), Carried(carried.static, memory)

        return self.world.roll_out(actor)
