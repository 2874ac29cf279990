"""Every estimator on one policy, beside the headline."""

from dataclasses import asdict
from math import hypot, isfinite
from typing import Any

import numpy as np
from torch import Tensor

from sepsis_eval.case import Case
from sepsis_eval.diagnostics import e_value, support, weight_concentration
from sepsis_eval.hcope import lower_bounds
from sepsis_eval.importance import ESTIMATORS, NEED_Q, bootstrap_estimates, point_estimate
from sepsis_eval.intervals import LEVEL, Bootstrap, Estimate, critical_value, wilson
from sepsis_eval.weights import Weighted

HEADLINE = "model-based"
COMPARED = ("wis", "wdr", "fqe", HEADLINE)  # Those that keep within 0 and 1, or nearly.


def sampled(case: Case, weighted: Weighted, bootstrap: Bootstrap) -> dict[str, Estimate]:
    """The importance-sampling estimates; the doubly robust ones only if there are Q-values.

    A bootstrap cannot see stays that the log lacks, so each interval also covers Wilson's at the
    effective sample size. An undefined value is the clinicians', with an interval of 0 to 1.
    """
    skipped = ("ess", *(() if weighted.v.any() else NEED_Q))
    found = bootstrap_estimates(weighted, bootstrap, [e for e in ESTIMATORS if e not in skipped])
    ess = point_estimate(weighted, "ess")
    return {
        name: each.covering(wilson(each.value, ess)).clipped()
        if isfinite(each.value)
        else Estimate(case.clinicians.value, 0.0, 1.0)
        for name, each in found.items()
    }


def fitted(case: Case, weighted: Weighted, halves: Tensor) -> Estimate:
    """FQE. The gap between its two halves is a rough guide to the error of fitting."""
    value, clinicians = float(weighted.v[weighted.first].mean()), case.clinicians
    fitting = critical_value() * float(halves.diff().abs()) / 2
    margin = hypot(fitting, (clinicians.high - clinicians.low) / 2)
    return Estimate(value, value - margin, value + margin).clipped()


def panel(
    case: Case,
    probabilities: Tensor,
    fqe: tuple[Tensor, Tensor] | None,
    bootstrap: Bootstrap,
    policies: int,
) -> dict[str, Any]:
    """One policy's part of the results. `fqe` is its Q-values and the value by each half."""
    readings = case.readings(probabilities)
    headline = case.headline(probabilities, readings)
    weighted = Weighted.of(case.with_propensities, probabilities, fqe and fqe[0])
    estimates = sampled(case, weighted, bootstrap)
    if fqe:
        estimates["fqe"] = fitted(case, weighted, fqe[1])
    estimates[HEADLINE] = headline.estimate()
    difference, verdict = headline.difference(policies), headline.verdict(policies)
    is_decided = verdict != "undecided"
    return {
        "estimator": HEADLINE,
        **asdict(estimates[HEADLINE]),
        "verdict": verdict,
        "ess": point_estimate(weighted, "ess"),
        "estimates": {name: asdict(each) for name, each in estimates.items()},
        "difference": asdict(difference),
        "reasons": headline.reasons,
        "diagnostics": {
            **weight_concentration(weighted),
            **support(probabilities, case.behaviour, case.log),
            "unseen_actions": readings.unseen,
            "disagreement": float(np.ptp([estimates[e].value for e in COMPARED if e in estimates])),
            "e_value": e_value(difference, case.clinicians.value) if is_decided else 1.0,
            "lower_bounds": lower_bounds(weighted, bootstrap, (1 - LEVEL) / policies),
        },
    }
