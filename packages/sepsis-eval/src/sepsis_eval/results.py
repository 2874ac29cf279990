"""What is reported of one policy, as JSON values that hold no patient's row."""

from collections.abc import Mapping
from itertools import takewhile
from math import nan
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sepsis_data.base.privacy import FEWEST
from sepsis_data.base.small_cells import ROUNDING
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.case import Case, Judged
from sepsis_eval.cross_fitted import table_of
from sepsis_eval.diagnostics import few_patients, weight_concentration
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.hcope import lower_bounds
from sepsis_eval.headline import HEADLINE, Headline, has_enough
from sepsis_eval.importance import point_estimate
from sepsis_eval.intervals import LEVEL, Bootstrap, Estimate
from sepsis_eval.panel import other_estimates
from sepsis_eval.sensitivity import Confounding, e_value
from sepsis_eval.weights import Weighted

COMPARED = ("wis", "wdr", "fqe", HEADLINE)  # Those that keep within 0 and 1, or nearly.


def verdict_row(
    headline: Headline, confounding: Confounding | None, policies: int
) -> dict[str, Any]:
    """The headline of one of that many policies. A randomised log has no `confounding`."""
    difference, reasons = headline.difference(), list(headline.reasons)
    simultaneous = headline.difference(1 - (1 - LEVEL) / policies)
    if simultaneous.verdict != difference.verdict:
        reasons.append(
            f"Among {policies} policies, a difference this clear can arise by chance. The verdict "
            "stands only if this policy was the question from the start."
        )
    usual_care = Headline(headline.log, Difference.zero(len(headline.log), headline.log.n_actions))
    sensitivity = None
    if confounding and not headline.is_barred:
        sensitivity = confounding.sensitivity(headline.estimated, difference, headline.limits)
    return {
        "estimator": HEADLINE,
        **headline.estimate().to_json(),
        "verdict": headline.verdict,
        "difference": difference.to_json(),
        "simultaneous": simultaneous.to_json(),
        "risk_ratio": headline.contrast(usual_care)["risk_ratio"],
        "sensitivity": sensitivity,
        "reasons": reasons,
    }


def checks_row(
    case: Case,
    headline: Headline,
    policy: Judged,
    weighted: Weighted,
    bootstrap: Bootstrap,
    policies: int,
) -> dict[str, Any]:
    """The other estimators and the diagnostics, from a policy and its weights."""
    estimates = other_estimates(weighted, bootstrap)
    if not headline.is_defined:  # Weights from a table that knows the logged action mean nothing.
        estimates = dict.fromkeys(estimates, Estimate(nan, nan, nan))
    estimates[HEADLINE] = headline.estimate()
    compared = pd.Series([estimates[name].value for name in COMPARED if name in estimates])
    overlap = case.overlap(policy)
    bounds = lower_bounds(weighted, bootstrap, (1 - LEVEL) / policies)
    return {
        "ess": point_estimate(weighted, "ess"),
        "estimates": {name: estimate.to_json() for name, estimate in estimates.items()},
        "diagnostics": {
            **weight_concentration(weighted),
            **few_patients(table_of(policy), case.usual.behaviour, weighted, case.log),
            "agreement": overlap.agreement,
            "rare_actions": overlap.rare,
            "unseen_actions": overlap.unseen,
            "overlap": overlap.bands,
            "disagreement": float(np.nan_to_num(compared.max() - compared.min())),
            "e_value": e_value(headline.difference(), case.clinicians.value),
            "lower_bounds": bounds if headline.is_defined else dict.fromkeys(bounds),
        },
    }


def subgroup_rows(
    case: Case, policies: Mapping[str, Judged], groups: Mapping[str, pd.Series]
) -> list[dict[str, Any]]:
    """The first policy's effect among the stays of each label, of (B,) in each grouping.

    It is `against` the second policy if both are arms, as in a trial's forest plot, and otherwise
    against the clinicians. A group that is too small for a verdict is left out. So is a whole
    grouping, if subtraction would then give away a count of very few, or if an arm has as few.
    """
    log, compared, rows = case.log, list(policies.values())[:2], []
    arms = [*takewhile(lambda arm: arm is not None, map(_arm, compared))]
    treated = [log.stay[log.actions == arm] for arm in arms]
    are_arms = len(set(arms)) == 2 and len(log.patients[treated[1]].unique()) >= FEWEST
    against = list(policies)[1] if are_arms else None
    compared, treated = (compared, treated) if are_arms else (compared[:1], treated[:1])
    for by, labels in groups.items():
        places = labels.groupby(labels, observed=True).indices
        members = {label: torch.from_numpy(stays) for label, stays in places.items()}
        members = {label: stays for label, stays in members.items() if _is_part(stays, log)}
        if 0 < len(log) - sum(map(len, members.values())) < FEWEST:
            continue
        cells = [each[torch.isin(each, stays)] for each in treated for stays in members.values()]
        if any(len(log.patients[cell].unique()) < FEWEST for cell in cells):
            continue
        for label, stays in members.items():
            found = case.headlines(compared, stays)
            effect = found[0].gap(found[1]) if are_arms else found[0].difference()
            row = {
                "by": by,
                "group": str(label),
                "against": against,
                "stays": len(stays),
                "reasons": list(dict.fromkeys(why for each in found for why in each.reasons)),
            }
            rows.append(row | effect.to_json())
    return rows


def _arm(policy: Judged) -> int | None:
    """The action that it gives to everyone, if there is one."""
    least, action = table_of(policy).amin(0).max(0)
    return int(action) if least > 1 - ROUNDING else None


def _is_part(stays: Tensor, log: Trajectories) -> bool:
    part = log.with_states(log.observations[:, :0]).select(stays)  # Features would be copied.
    return len(part) < len(log) and has_enough(part) and bool((part.actions != UNKNOWN).any())
