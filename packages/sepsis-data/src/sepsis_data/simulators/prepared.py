"""An actor for a model, which sees a running stay just as `Preparation` shows it a logged one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sepsis_data.preparation import HOLD_STEPS, Preparation, scaled
from sepsis_data.simulators.process import Actor, Process


class Prepared(NamedTuple):
    """One step of B stays: (B, D) model inputs, which of them were on record, and (B, S) static."""

    observations: Tensor
    observed: Tensor
    static: Tensor


Step = Callable[[Prepared, Tensor, Tensor | None], tuple[Tensor, Tensor | None]]
"""From a step, the previous actions and a memory to (B, K) probabilities and a new memory."""


@dataclass(frozen=True)
class Carried:
    """For each stay: its static inputs, its last values and their ages, and the model's memory."""

    static: Tensor
    latest: np.ndarray
    ages: np.ndarray
    memory: Tensor | None

    def __getitem__(self, kept: np.ndarray) -> Self:
        memory = None if self.memory is None else self.memory[kept]
        return type(self)(self.static[kept], self.latest[kept], self.ages[kept], memory)


def prepared_actor(world: Process, preparation: Preparation, step: Step) -> Actor:
    names = list(preparation.dynamic)
    places = [world.features.index(name) for name in names]
    holds = np.where(np.isin(names, preparation.items), HOLD_STEPS, preparation.hold)

    @torch.no_grad()
    def actor(
        seen: np.ndarray, previous: np.ndarray, carried: Carried | None
    ) -> tuple[np.ndarray, Carried]:
        seen = seen.astype(float)  # As a cohort gives them, so that a median fills a gap unrounded.
        fresh = seen[:, places]
        if carried is None:
            firsts = dict(zip(world.features, seen.T, strict=True))
            static = scaled(preparation.static, firsts, len(seen))
            carried = Carried(static, fresh, np.zeros(fresh.shape, dtype=int), None)
        observed = np.isfinite(fresh)
        ages = np.where(observed, 0, carried.ages + 1)
        latest = np.where(observed | (ages > holds), fresh, carried.latest)
        inputs = scaled(preparation.dynamic, dict(zip(names, latest.T, strict=True)), len(seen))
        now = Prepared(inputs, torch.from_numpy(observed), carried.static)
        probabilities, memory = step(now, torch.tensor(previous), carried.memory)
        return probabilities.numpy(), Carried(carried.static, latest, ages, memory)

    return actor
