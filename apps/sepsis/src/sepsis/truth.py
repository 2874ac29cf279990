"""On simulated data, what policies are really worth. Nothing is ever chosen by it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sepsis.policy import Policy
from sepsis_data.cohort import Cohort
from sepsis_data.preparation import Preparation, scaled
from sepsis_data.simulators import SIMULATORS, Simulator, load_simulator
from sepsis_data.trajectories import UNKNOWN, Trajectories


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
        return self.of(policy.preparation, lambda stays: policy.act(policy.encoder.last(stays)))

    def of(self, preparation: Preparation, decide: Callable[[Trajectories], Tensor]) -> float:
        """The survival under `decide`, which maps B stays so far to (B, K) for their last steps."""

        def actor(
            observed: np.ndarray, previous: np.ndarray, memory: Tensor | None
        ) -> tuple[np.ndarray, Tensor]:
            # The memory is (B, t, D + S + 1): each step's scaled features and its action.
            n_stays, width = len(observed), len(preparation.dynamic)
            values = dict(zip(self.world.features, observed.T, strict=True))
            features = [
                scaled(each, values, n_stays) for each in (preparation.dynamic, preparation.static)
            ]
            latest = torch.cat([*features, torch.full((n_stays, 1), UNKNOWN)], 1).unsqueeze(1)
            if memory is not None:
                memory[:, -1, -1] = torch.from_numpy(previous)
            memory = latest if memory is None else torch.cat([memory, latest], 1)
            stays = Trajectories.of(
                observations=memory[..., :width].flatten(0, 1),
                static=memory[:, 0, width:-1],
                actions=memory[..., -1].flatten().long(),
                lengths=torch.full((n_stays,), memory.shape[1]),
                n_actions=self.world.n_actions,
            )
            return decide(stays).numpy(), memory

        with torch.no_grad():
            return self.world.roll_out(actor)
