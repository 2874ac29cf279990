"""The verdict on some policies, as the content of results.json."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from torch import Tensor

from sepsis.policies.policy import Policy
from sepsis.policies.truth import Truth
from sepsis_data.actions import ActionSpace
from sepsis_data.cohort import Cohort
from sepsis_data.console import console
from sepsis_data.preparation import Preparation
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval import Evaluator
from sepsis_eval.departures import departures

FORMAT = 1
SCALING_NEEDS = 30  # Stays. With fewer to fit on, features are scaled by the judged stays.


@dataclass(frozen=True)
class Judge:
    """An evaluator, and the view of the patients that it gets: every feature there is."""

    view: Preparation
    evaluator: Evaluator

    @classmethod
    def fit(cls, other: Cohort, judged: Cohort, actions: ActionSpace, seed: int) -> Self:
        """`other` holds no patient of `judged`, and may be empty."""
        console.print("Fitting the evaluation's models")
        basis = other if len(other.stays) >= min(SCALING_NEEDS, len(judged.stays)) else judged
        view = replace(Preparation.fit(basis), actions=actions)
        return cls(view, Evaluator.fit(view(other) if len(other.stays) else None, seed))

    def results(self, judged: Cohort, policies: Mapping[str, Policy | Tensor]) -> dict[str, Any]:
        """Each policy is one of ours, or (N, K) probabilities for the steps of `judged`."""
        console.print(f"Judging on {len(judged.stays):,} stays")
        log = self.view(judged)
        probabilities = {
            name: each.probabilities(judged) if isinstance(each, Policy) else each
            for name, each in policies.items()
        }
        results: dict[str, Any] = {"format": FORMAT, **self.evaluator.judge(log, probabilities)}
        known = log.actions != UNKNOWN
        results["clinicians"]["actions"] = _shares(log.one_hot(log.actions[known]))
        for row in results["policies"]:
            row["actions"] = _shares(probabilities[row["name"]][known])
            row["departures"] = self._departures(probabilities[row["name"]], log, judged)
        for row in [results["clinicians"], *results["policies"], *results["baselines"]]:
            row["true_value"] = None
        if truth := Truth.behind(judged):
            self._add_truth(results, policies, log, truth)
        return results

    def _departures(
        self, probabilities: Tensor, log: Trajectories, cohort: Cohort
    ) -> list[dict[str, Any]]:
        behaviour, grid = self.evaluator.case(log).behaviour, self.view.actions.grid
        return [
            {"by": by, "group": group, **row}
            for by, groups in _clinical_groups(cohort, log).items()
            for group, row in departures(probabilities, behaviour, log, groups, grid)
            .to_dict("index")
            .items()
        ]

    def _add_truth(
        self,
        results: dict[str, Any],
        policies: Mapping[str, Policy | Tensor],
        log: Trajectories,
        truth: Truth,
    ) -> None:
        console.print("Rolling the policies out in the simulator")
        results["clinicians"]["true_value"] = truth.clinicians
        for row in results["policies"]:
            if isinstance(policy := policies[row["name"]], Policy):
                row["true_value"] = truth.of_policy(policy)
        baselines = self.evaluator.baselines(log)
        for row in results["baselines"]:
            if row["name"] == "likeliest":
                row["true_value"] = truth.of_history(self.view, self._likeliest)
            else:
                row["true_value"] = truth.of_constant(baselines[row["name"]][0])

    def _likeliest(self, stays: Trajectories) -> Tensor:
        return self.evaluator.baselines(stays)["likeliest"]


def _clinical_groups(cohort: Cohort, log: Trajectories) -> dict[str, pd.Series]:
    groups = {}
    if "sofa" in cohort.steps:
        labels = ["under 5", "5 to 9", "10 or more"]
        groups["SOFA"] = pd.cut(
            cohort.steps["sofa"], [-np.inf, 5, 10, np.inf], right=False, labels=labels
        )
    if "septic_shock" in cohort.stays:
        shock = cohort.stays["septic_shock"].astype(float).map({0: "no", 1: "yes"})
        groups["Septic shock"] = shock.repeat(cohort.lengths)
    labels = ["1st", "2nd to 6th", "7th to 12th", "later"]
    return groups | {
        "Decision": pd.cut(pd.Series(log.step.numpy()), [-1, 0, 5, 11, np.inf], labels=labels)
    }


def _shares(probabilities: Tensor) -> list[float]:
    return (probabilities.double().sum(0) / max(len(probabilities), 1)).tolist()
