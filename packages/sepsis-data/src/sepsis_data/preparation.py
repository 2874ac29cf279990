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

HOLD_STEPS = 6
# How many SDs from the training mean a median must be to mean other units. One patient can be
# extreme, so a few stays get more room than many.
FAR_FOR_MANY, FAR_FOR_FEW, MANY = 4.0, 10.0, 10
UNIT_FACTOR = 1.5  # A change of unit multiplies by more than this. A fever does not.


@dataclass(frozen=True)
class Preparation:
    """Which features a model sees, how they are scaled, and what the actions are.

    It holds statistics only, and no patient's row.

    Attributes:
        dynamic: The D features of `Trajectories.observations`, in order.
        static: The S features of `Trajectories.static`. One that varies by step takes its value
            at the first decision.
        actions: The action space.
        hold: For how many steps a value fills the gaps after it. Only tables with a row for each
            step need it: other cohorts come filled forward already.
    """

    dynamic: dict[str, Scale]
    static: dict[str, Scale]
    actions: ActionSpace
    hold: int = 0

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
        is_gathered = "hours" in training.steps and training.settings.get("step_hours")
        return cls(
            {name: Scale.fit(_by_step(training, name)) for name in dynamic},
            {name: Scale.fit(_by_stay(training, name)) for name in static},
            ActionSpace.fit(training, bins),
            HOLD_STEPS if training.source == "table" and not is_gathered else 0,
        )

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        dynamic, static = (
            {name: Scale(**scale) for name, scale in content[kind].items()}
            for kind in ("dynamic", "static")
        )
        return cls(dynamic, static, ActionSpace.from_dict(content["actions"]), content["hold"])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def require_like_training(self, cohort: Cohort) -> None:
        """Refuse new data with a feature that is plainly in other units."""
        scales = self.dynamic | self.static
        _require(list(scales), [*cohort.steps, *cohort.stays])
        for name, scale in scales.items():
            values = _by_step(cohort, name)
            is_known = np.isfinite(values)
            if np.isin(values[is_known], (0, 1)).all():
                continue
            median, stays = np.median(values[is_known]), cohort.steps["stay"][is_known].nunique()
            is_alike = 1 / UNIT_FACTOR < median / (scale.median or np.inf) < UNIT_FACTOR
            distance = abs(scale(np.array([median]))[0])
            if not is_alike and distance >= (FAR_FOR_MANY if stays >= MANY else FAR_FOR_FEW):
                raise InputError(
                    f"Column {name} has a median of {median:.4g}, against {scale.median:.4g} in "
                    "the training data. Is it in other units?"
                )

    def __call__(self, cohort: Cohort) -> Trajectories:
        """Every stay and step of the cohort, in its order, with +1 or -1 as the last reward."""
        stays, steps = cohort.stays, cohort.steps
        _require([*self.dynamic, *self.static], [*steps, *stays])
        table = pd.DataFrame({name: _by_step(cohort, name) for name in self.dynamic}, copy=False)
        if self.hold:
            table = table.groupby(steps["stay"].to_numpy(), sort=False).ffill(limit=self.hold)
        observations = {name: table[name].to_numpy() for name in self.dynamic}
        static = {name: _by_stay(cohort, name) for name in self.static}
        trajectories = Trajectories.of(
            observations=scaled(self.dynamic, observations, len(steps)),
            static=scaled(self.static, static, len(stays)),
            actions=torch.from_numpy(self.actions.encode(steps)),
            lengths=torch.tensor(cohort.lengths),
            n_actions=self.actions.n_actions,
            survived=1 - torch.tensor(_numbers(stays["died"])) if "died" in stays else None,
        )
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
