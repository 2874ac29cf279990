"""Judges any policies on a log of stays."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from itertools import combinations
from typing import Any, Self

import pandas as pd
import torch
from torch import Tensor

from sepsis_data.base.console import progress
from sepsis_data.base.threads import threads_at_most
from sepsis_data.trajectories import UNKNOWN, Trajectories, logged
from sepsis_eval.blas import one_blas_thread
from sepsis_eval.case import Case, Judged
from sepsis_eval.checks import checked_log, checked_names, checked_policy, checked_replacements
from sepsis_eval.cross_fitted import table_of
from sepsis_eval.diagnostics import calibration_bins
from sepsis_eval.headline import Headline
from sepsis_eval.intervals import Bootstrap, Estimate
from sepsis_eval.modified import Modified
from sepsis_eval.overlap import spaced_decisions
from sepsis_eval.panel import weighted_logs
from sepsis_eval.results import checks_row, subgroup_rows, verdict_row
from sepsis_eval.sensitivity import Confounding
from sepsis_rl.nuisance import UsualCare


class Evaluator:
    """Models of the clinicians and of survival, shared by all policies and logs.

    A log holds every feature that the cohort has, scaled. A policy is an (N, K) table with the
    action probabilities at each of the log's rows, a `CrossFitted` or a `Modified`. It runs on
    the CPU.
    """

    def __init__(
        self, other: Trajectories | None, seed: int, grid: Sequence[int], left_out: float = 0.0
    ) -> None:
        self.other, self.seed, self.grid, self.left_out = other, seed, grid, left_out
        self._models: UsualCare | None = None
        self._latest: tuple[Trajectories, Case] | None = None

    @classmethod
    def fit(
        cls,
        other: Trajectories | None = None,
        seed: int = 0,
        grid: Sequence[int] = (),
        left_out: float = 0.0,
    ) -> Self:
        """An evaluator, which fits its models when they are first needed.

        Args:
            other: Stays of other patients than those to be judged. Policies may have learned from
                them. Without them, if they are fewer than a log's, or if they foretell its
                survival badly, the models are cross-fitted on that log.
            seed: Of the folds, the models and the resamples.
            grid: The levels of each drug, slowest-changing first, where actions are doses. By
                default it is inferred from how the clinicians choose.
            left_out: The share of the stays that are in no log because none of their actions is
                known. Intervals allow for them.
        """
        is_empty = other is None or (other.actions == UNKNOWN).all()
        return cls(None if other is None or is_empty else checked_log(other), seed, grid, left_out)

    def modified(self, log: Trajectories, replacements: Tensor | None = None) -> Modified:
        """The policy that takes action `replacements[t, a]` at row t where the clinician chose a.

        Without (N, K) `replacements` it is usual care, whose difference is exactly 0.
        """
        if replacements is None:
            replacements = torch.arange(log.n_actions).expand(len(log.actions), -1)
        table = checked_replacements(replacements, log, "A modified policy")
        return Modified(table, self.case(log).usual.behaviour)

    def headlines(self, log: Trajectories, policies: Sequence[Judged]) -> list[Headline]:
        """The headline alone: each policy's `difference()`, `estimate()` and `verdict`."""
        named = {f"Policy {i + 1}": policy for i, policy in enumerate(policies)}
        tables = [checked_policy(policy, log, name) for name, policy in named.items()]
        case = self.case(log)
        with progress() as bars:
            bars.add_task("Estimating differences", total=None)
            return case.headlines(tables)

    def estimate(self, log: Trajectories, policies: Sequence[Judged]) -> list[Estimate]:
        """Each policy's survival, by the headline."""
        return [headline.estimate() for headline in self.headlines(log, policies)]

    def judge(
        self,
        log: Trajectories,
        policies: Mapping[str, Judged],
        fqe: bool = True,
        features: Sequence[str] | None = None,
        groups: Mapping[str, pd.Series] | None = None,
        known: Mapping[str, Headline] | None = None,
    ) -> dict[str, Any]:
        """Every estimate, verdict and diagnostic, as JSON values that hold no patient's row.

        Args:
            log: The stays to judge on.
            policies: By name.
            fqe: Whether to add FQE and the doubly robust estimators to the other estimates.
            features: The names of the columns of `log.states`.
            groups: For each way to group the stays, (B,) labels that were known at the first
                decision. The first policy is judged within each group too: against the second,
                if each of the two gives everyone one treatment.
            known: By name, what `headlines` has given already for some of them on this log.
        """
        given = [
            checked_policy(policy, log, f"Policy {name!r}") for name, policy in policies.items()
        ]
        case, baselines = self.case(log), self.baselines(log)
        names, judged = [*policies, *baselines], [*map(case.completed, given), *baselines.values()]
        families = [len(given)] * len(given) + [len(baselines)] * len(baselines)
        features = checked_names(features, case.log)
        bootstrap, rows = Bootstrap(case.log.patients.numpy(), seed=self.seed), []
        tables = [table_of(policy) for policy in judged]
        with progress() as bars, _second_thread() as beside:
            task = bars.add_task("Judging policies", total=None)
            found = [(known or {}).get(name) for name in policies] + [None] * len(baselines)
            unknown = [policy for policy, each in zip(judged, found, strict=True) if each is None]
            pending = beside.submit(case.headlines, unknown)
            weighted = weighted_logs(case, tables, fqe, self.seed)
            confounding = Confounding.fit(case.log, case.usual.behaviour, features)
            benchmark = confounding if case.log.behaviour is None else None
            others = iter(pending.result())
            headlines = [each or next(others) for each in found]
            groups = groups if given and headlines[0].is_defined else None
            by_name = dict(zip(policies, given, strict=True))
            within = beside.submit(subgroup_rows, case, by_name, groups) if groups else None
            for i in bars.track(range(len(names)), task_id=task):
                verdict = verdict_row(headlines[i], benchmark, families[i])
                checks = checks_row(
                    case, headlines[i], judged[i], next(weighted), bootstrap, families[i]
                )
                rows.append({"name": names[i], **verdict, **checks})
        return {
            "clinicians": asdict(case.clinicians),
            "policies": rows[: len(given)],
            "baselines": rows[len(given) :],
            "contrasts": [
                {"first": names[i], "second": names[j], **headlines[i].contrast(headlines[j])}
                for i, j in combinations(range(len(given)), 2)
            ],
            "subgroups": within.result() if within else [],
            "balance": confounding.balance,
            **_models_row(case),
            "stays": len(log),
            "decisions": int((case.log.actions != UNKNOWN).sum()),
            "patients": len(case.log.patients.unique()),
        }

    def propensities(self, log: Trajectories) -> Tensor:
        """(N,) the clinicians' probability of each logged action; 1 where it is unknown."""
        case = self.case(log)
        return logged(case.usual.behaviour, case.log, 1.0)

    def baselines(self, log: Trajectories) -> dict[str, Tensor]:
        """Three naive policies, as (N, K) tables. No row depends on a later one, or on its action.

        "likeliest" uses the models behind the latest log, so it can be rolled out as it was judged.
        """
        judged, case = self._latest or (log, self.case(log))
        usual = case.usual if log is judged else case.models.predict(log.to("cpu"))
        actions, shape = torch.eye(log.n_actions), usual.behaviour.shape
        return {
            "no-drugs": actions[0].expand(shape),
            "random": actions.mean(0).expand(shape),
            "likeliest": actions[usual.behaviour.argmax(1)],
        }

    def case(self, log: Trajectories) -> Case:
        """The log with its models. The latest is kept, so that calls on one log share work."""
        if self._latest is None or self._latest[0] is not log:
            self._latest = log, self._new_case(checked_log(log, like=self.other))
        return self._latest[1]

    def _new_case(self, log: Trajectories) -> Case:
        if self.other is not None and len(self.other) >= len(log):
            self._models = self._models or UsualCare.fit(self.other, self.seed)
            case = Case(log, self._models, False, self.grid, self.left_out)
            if case.self_check["passed"]:
                return case
        return Case(log, UsualCare.fit(log, self.seed), True, self.grid, self.left_out)


@contextmanager
def _second_thread() -> Iterator[ThreadPoolExecutor]:
    """Work on small tensors gains more from running side by side than from sharing the cores."""
    half = torch.get_num_threads() // 2
    with threads_at_most(half), one_blas_thread(), ThreadPoolExecutor(1) as executor:
        yield executor


def _models_row(case: Case) -> dict[str, Any]:
    models, is_known = case.models, case.log.behaviour is not None
    rows = spaced_decisions(case.log)
    return {
        "working_model": {
            "name": "counts" if case.states else "nested-mean",
            "states": len(case.states) if case.states else None,
            "dose_grid": None if case.states else list(case.doses.grid) or None,
        },
        "behaviour": {
            "model": "known" if is_known else max(models.blend, key=models.blend.__getitem__),
            "blend": models.blend,
            "log_likelihoods": models.log_likelihoods,
            "predictability": case.predictability,
            "calibration": calibration_bins(
                case.usual.behaviour[rows],
                case.log.actions[rows],
                case.log.patients[case.log.stay[rows]],
            ),
            "cross_fitted": case.is_alone,
        },
        "self_check": case.self_check,
    }
