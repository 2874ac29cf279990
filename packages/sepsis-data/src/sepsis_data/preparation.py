"""From a cohort's tables to tensors, by rules that are fitted on training patients."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from sepsis_data.actions import ActionSpace, Bins
from sepsis_data.cohort import Cohort
from sepsis_data.errors import InputError
from sepsis_data.scaling import Scale
from sepsis_data.trajectories import Trajectories


@dataclass(frozen=True)
class Preparation:
    """Which features a model sees, how they are scaled, and what the actions are.

    It holds statistics only, and no patient's row.

    Attributes:
        dynamic: The D features of `Trajectories.observations`, in order.
        static: The S features of `Trajectories.static`. One that varies by step takes its value
            at the first decision.
        actions: The action space.
    """

    dynamic: dict[str, Scale]
    static: dict[str, Scale]
    actions: ActionSpace

    @classmethod
    def fit(
        cls,
        training: Cohort,
        dynamic: Sequence[str] | None = None,
        static: Sequence[str] | None = None,
        bins: Bins | None = None,
    ) -> Self:
        """By default the features are all that the cohort has."""
        columns = training.columns
        dynamic = columns.dynamic if dynamic is None else dynamic
        static = columns.static if static is None else static
        if not dynamic:
            raise InputError("There is no feature that varies by step, and a state needs one.")
        _require(dynamic, [*columns.dynamic, *columns.static])
        _require(static, [*columns.dynamic, *columns.static, *columns.groups])
        return cls(
            {name: Scale.fit(_by_step(training, name)) for name in dynamic},
            {name: Scale.fit(_by_stay(training, name)) for name in static},
            ActionSpace.fit(training, bins),
        )

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        dynamic, static = (
            {name: Scale(**scale) for name, scale in content[kind].items()}
            for kind in ("dynamic", "static")
        )
        return cls(dynamic, static, ActionSpace.from_dict(content["actions"]))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __call__(self, cohort: Cohort) -> Trajectories:
        """Every stay and step of the cohort, in its order."""
        stays, steps = cohort.stays, cohort.steps
        _require([*self.dynamic, *self.static], [*steps, *stays])
        observations = {name: _by_step(cohort, name) for name in self.dynamic}
        static = {name: _by_stay(cohort, name) for name in self.static}
        trajectories = Trajectories.of(
            observations=scaled(self.dynamic, observations, len(steps)),
            static=scaled(self.static, static, len(stays)),
            actions=torch.from_numpy(self.actions.encode(steps)),
            lengths=torch.tensor(cohort.lengths),
            n_actions=self.actions.n_actions,
            survived=1 - torch.tensor(_numbers(stays["died"])) if "died" in stays else None,
        )
        if "reward" in steps:
            rewards = torch.tensor(_numbers(steps["reward"].fillna(0)), dtype=torch.float32)
            trajectories = replace(trajectories, rewards=rewards)
        return replace(trajectories, patients=torch.tensor(pd.factorize(stays["patient"])[0]))


def scaled(
    scales: Mapping[str, Scale], values: Mapping[str, np.ndarray], rows: int
) -> torch.Tensor:
    """(rows, features) model inputs from columns in clinical units."""
    columns = np.array([scale(values[name]) for name, scale in scales.items()], dtype=np.float32)
    return torch.from_numpy(columns.reshape(len(scales), rows).T.copy())


def _by_step(cohort: Cohort, name: str) -> np.ndarray:
    if name in cohort.steps:
        return _numbers(cohort.steps[name])
    return _numbers(cohort.stays[name]).repeat(cohort.lengths)


def _by_stay(cohort: Cohort, name: str) -> np.ndarray:
    if name in cohort.stays:
        return _numbers(cohort.stays[name])
    return _numbers(cohort.steps[name])[cohort.lengths.cumsum() - cohort.lengths]


def _numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _require(features: Sequence[str], available: Sequence[str]) -> None:
    if missing := [name for name in features if name not in available]:
        raise InputError(f"The data has no feature named {', '.join(missing)}.")
