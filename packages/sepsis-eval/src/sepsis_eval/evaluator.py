"""Judges policies on a log of stays."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_eval.checks import checked
from sepsis_eval.importance import bootstrap_estimates, point_estimate
from sepsis_eval.intervals import Bootstrap, Estimate, survival, wilson
from sepsis_eval.weights import Weighted, logged
from sepsis_rl.behaviour import Behaviour

MIN_ESS = 30


@dataclass(frozen=True)
class Evaluator:
    """Models fitted on stays that are not judged."""

    behaviour: Behaviour | None
    seed: int

    @classmethod
    def fit(cls, other: Trajectories | None, seed: int = 0) -> Self:
        return cls(None if other is None else Behaviour.fit(other, seed), seed)

    def propensities(self, log: Trajectories) -> Tensor:
        return logged(self._behaviour(log)(log), log, 1.0)

    def baselines(self, log: Trajectories) -> dict[str, Tensor]:
        clinicians = self._behaviour(log)(log)
        return {
            "no-drugs": log.one_hot(torch.zeros_like(log.actions)),
            "random": torch.full_like(clinicians, 1 / log.n_actions),
            "likeliest": log.one_hot(clinicians.argmax(1)),
        }

    def estimate(self, log: Trajectories, policies: Sequence[Tensor]) -> list[Estimate]:
        rows = self._rows(log, {f"Policy {i + 1}": each for i, each in enumerate(policies)})
        return [Estimate(row["value"], row["low"], row["high"]) for row in rows]

    def judge(self, log: Trajectories, policies: Mapping[str, Tensor]) -> dict[str, Any]:
        return {
            "clinicians": asdict(survival(log.survived.double().numpy(), log.patients.numpy())),
            "policies": self._rows(log, policies),
            "baselines": self._rows(log, self.baselines(log)),
            "behaviour": self._behaviour(log).summary(),
            "self_check": {},
            "stays": len(log),
            "patients": len(log.patients.unique()),
        }

    def _behaviour(self, log: Trajectories) -> Behaviour:
        return self.behaviour or Behaviour.fit(log, self.seed)

    def _rows(self, log: Trajectories, policies: Mapping[str, Tensor]) -> list[dict[str, Any]]:
        log = replace(log, propensities=self.propensities(log))
        bootstrap = Bootstrap(log.patients.numpy(), seed=self.seed)
        observed, rows = survival(log.survived.double().numpy(), log.patients.numpy()), []
        for name, probabilities in policies.items():
            weighted = Weighted.of(log, checked(probabilities, log, name))
            ess = point_estimate(weighted, "ess")
            wis = bootstrap_estimates(weighted, bootstrap, ["wis"])["wis"]
            wis = wis if np.isfinite(wis.value) else Estimate(observed.value, 0.0, 1.0)
            wis = wis.covering(wilson(wis.value, ess)).clipped()
            verdict = "better" if wis.low > observed.high else "undecided"
            verdict = "worse" if wis.high < observed.low else verdict
            reasons = [f"The effective sample size is under {MIN_ESS}."] if ess < MIN_ESS else []
            rows.append(
                {
                    "name": name,
                    "estimator": "wis",
                    **asdict(wis),
                    "verdict": "undecided" if reasons else verdict,
                    "ess": ess,
                    "estimates": {"wis": asdict(wis)},
                    "difference": asdict(wis.minus(observed.value)),
                    "reasons": reasons,
                    "diagnostics": {},
                }
            )
        return rows
