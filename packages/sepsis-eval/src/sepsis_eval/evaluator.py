"""Judges any policies on a log of stays."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import torch
from torch import Tensor

from sepsis_data.console import progress
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.case import Case
from sepsis_eval.checks import checked, checked_log
from sepsis_eval.cross_fitted import CrossFitted
from sepsis_eval.fqe import cross_fit
from sepsis_eval.intervals import Bootstrap, Estimate
from sepsis_eval.models import Models
from sepsis_eval.panel import panel
from sepsis_rl.behaviour.calibration import calibration_bins

STACK = 8  # Policies whose FQE networks train together.


class Evaluator:
    """Models of the clinicians and of survival, shared by all policies and logs.

    A log holds every feature that the cohort has, scaled. A policy is an (N, K) table with the
    action probabilities at each of the log's rows. Evaluation runs on the CPU.
    """

    def __init__(self, models: Models | None, seed: int = 0) -> None:
        self.models, self.seed = models, seed
        self._latest: tuple[Trajectories, Case] | None = None

    @classmethod
    def fit(cls, other: Trajectories | None = None, seed: int = 0) -> Self:
        """`other` shares no patient with the stays to be judged; policies may have learned from it.

        Without it, or if it has under half as many stays as a log, the models come from that log.
        """
        if other is None or (other.actions == UNKNOWN).all():
            return cls(None, seed)
        return cls(Models.fit(checked_log(other), seed), seed)

    def estimate(self, log: Trajectories, policies: Sequence[Tensor]) -> list[Estimate]:
        """The headline alone, for each policy."""
        case, names = self.case(log), (f"Policy {i + 1}" for i in range(len(policies)))
        tables = (checked(each, log, name) for name, each in zip(names, policies, strict=True))
        with progress() as bars:
            tracked = bars.track(tables, len(policies), description="Estimating values")
            return [case.headline(table).estimate() for table in tracked]

    def judge(
        self, log: Trajectories, policies: Mapping[str, Tensor | CrossFitted], fqe: bool = True
    ) -> dict[str, Any]:
        """Every estimate, verdict and diagnostic, as JSON values that hold no patient's row.

        `fqe=False` leaves out FQE and the doubly robust estimators, which take most of the time.
        """
        own = {n: p.probabilities if isinstance(p, CrossFitted) else p for n, p in policies.items()}
        tables = [checked(each, log, f"Policy {name!r}") for name, each in own.items()]
        case, baselines = self.case(log), self.baselines(log)
        families = [len(policies)] * len(policies) + [len(baselines)] * len(baselines)
        panels = self._panels(case, [*tables, *baselines.values()], families, fqe)
        rows = [
            {"name": n, **each} for n, each in zip([*policies, *baselines], panels, strict=True)
        ]
        behaviour, setting = case.models.behaviour, case.setting
        return {
            "clinicians": asdict(case.clinicians),
            "policies": rows[: len(policies)],
            "baselines": rows[len(policies) :],
            "behaviour": {
                "model": behaviour.chosen,
                "log_likelihoods": dict(behaviour.log_likelihoods),
                "calibration": calibration_bins(case.behaviour, case.log.actions),
                "cross_fitted": case.is_alone,
            },
            "self_check": {
                **case.self_check,
                "states": len(case.models.abstraction),
                "ambiguity": setting.ambiguity,
                "misfit": setting.misfit,
            },
            "stays": len(log),
            "patients": setting.patients,
        }

    def propensities(self, log: Trajectories) -> Tensor:
        """(N,) the clinicians' probability of each logged action; 1 where it is unknown."""
        return self.case(log).propensities

    def baselines(self, log: Trajectories) -> dict[str, Tensor]:
        """Three naive policies, as (N, K) tables. No row depends on a later one, or on its action.

        "likeliest" uses the model behind the latest log, so it can be rolled out as it was judged.
        """
        case, log = self._latest[1] if self._latest else self.case(log), log.to("cpu")
        clinicians = case.models.behaviour(log)
        return {
            "no-drugs": log.one_hot(torch.zeros_like(log.actions)).float(),
            "random": torch.full_like(clinicians, 1 / log.n_actions),
            "likeliest": log.one_hot(clinicians.argmax(1)).float(),
        }

    def case(self, log: Trajectories) -> Case:
        """The log with its models. The latest is kept, so that calls on one log share work."""
        if self._latest is None or self._latest[0] is not log:
            models = self.models
            stays = checked_log(log, like=models.log if models else None)
            if models is None or 2 * len(models.log) < len(stays):
                models = Models.fit(stays, self.seed)
            self._latest = log, Case(stays, models, self.seed, is_alone=models is not self.models)
        return self._latest[1]

    def _panels(
        self, case: Case, tables: list[Tensor], families: list[int], fqe: bool
    ) -> list[dict[str, Any]]:
        bootstrap, panels = Bootstrap(case.log.patients.numpy(), seed=self.seed), []
        with progress() as bars:
            for i in bars.track(range(len(tables)), description="Judging policies"):
                if fqe and i % STACK == 0:
                    stack = torch.stack(tables[i : i + STACK])
                    fits = cross_fit(case.log, stack, case.prognosis, self.seed)
                fit = (fits.q[i % STACK], fits.values[i % STACK]) if fqe else None
                panels.append(panel(case, tables[i], fit, bootstrap, families[i]))
        return panels
