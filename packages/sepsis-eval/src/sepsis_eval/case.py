"""One judged log, with all that its policies share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.blas import one_blas_thread
from sepsis_eval.diagnostics import rare_share, self_check
from sepsis_eval.headline import Headline, Setting
from sepsis_eval.intervals import Estimate, survival
from sepsis_eval.model_based.readings import Counts, Readings
from sepsis_eval.models import Models
from sepsis_eval.weights import Weighted, logged


@dataclass(frozen=True, eq=False)
class Case:
    """`models` were fitted on other stays or, if it `is_alone`, on these."""

    log: Trajectories
    models: Models
    seed: int
    is_alone: bool

    @cached_property
    def behaviour(self) -> Tensor:
        """(N, K) the clinicians' probabilities, by a model that did not see the stay."""
        model = self.models.behaviour
        return model.cross_fitted(self.log, self.seed) if self.is_alone else model(self.log)

    @cached_property
    def propensities(self) -> Tensor:
        return logged(self.behaviour, self.log, 1.0)

    @cached_property
    def with_propensities(self) -> Trajectories:
        return replace(self.log, propensities=self.propensities)

    @cached_property
    def clinicians(self) -> Estimate:
        return survival(self.log.survived.double().numpy(), self.log.patients.numpy())

    @cached_property
    def self_check(self) -> dict[str, Any]:
        unseen = self.models.held_out if self.is_alone else self.log
        return self_check(self.models.predicted_survival(unseen), unseen)

    @cached_property
    def setting(self) -> Setting:
        survivors = int(self.log.survived.sum())
        return Setting(
            clinicians=self.clinicians,
            patients=len(self.log.patients.unique()),
            rarer_outcome=min(survivors, len(self.log) - survivors),
            ambiguity=self.models.ambiguity,
            shortfall=self.models.shortfall,
            calibrated=self.self_check["passed"],
        )

    def readings(self, probabilities: Tensor) -> Readings:
        with one_blas_thread():
            return self._counts.read(probabilities[self.log.actions != UNKNOWN].numpy())

    def headline(self, probabilities: Tensor, readings: Readings | None = None) -> Headline:
        weighted = Weighted.of(self.with_propensities, probabilities)
        rare = rare_share(probabilities, self.behaviour)
        return Headline.of(readings or self.readings(probabilities), weighted, rare, self.setting)

    @cached_property
    def prognosis(self) -> Tensor:
        """(N,) survival under usual care, from what was known at each decision."""
        beliefs = self.models.abstraction.beliefs(self.log)
        return torch.from_numpy(self.models.prognosis(self.log, beliefs))

    @cached_property
    def _counts(self) -> Counts:
        is_alike = not self.is_alone and self.self_check["passed"]
        other = self.models.own_moves if is_alike else None
        return Counts(self.models.moves(self.log), self.log.survived.numpy(), other)
