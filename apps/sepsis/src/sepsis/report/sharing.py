"""Results as they may be shared, and with nothing withheld."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sepsis_data.base.privacy import FEWEST, a_few, one_side

ESTIMATES = ("value", "low", "high", "difference", "simultaneous", "risk_ratio", "estimates")
DIAGNOSTICS = ("ess", "diagnostics")
OF_THE_BANDS = {"unseen_actions": 1, "rare_actions": 2}  # Each is the sum of so many first bands.
OF_THE_FOLLOWERS = (
    "stays_followed",
    "mean_weight",
    "largest_weight_share",
    "top_percent_weight_share",
    "lower_bounds",
    "disagreement",  # With the other estimates, it gives WIS.
)
OF_EVERY_STAY = ("orthogonal", "fqe", "dr", "wdr")  # Any other, a user's too, may be of a few.
WITHHELD = "Its figures would describe under 11 patients, so they are in private/report.html alone."
OF_THE_JUDGED = ("contrasts", "balance", "behaviour", "self_check", "sweeps")
OF_THE_MODEL = (
    "seed",
    "updates",
    "validation",
    "true_value",
    "shipped_true_value",
    "rule",
    "is_usual_care",
)


def whole(results: Mapping[str, Any]) -> dict[str, Any]:
    """For the private folder."""
    return one_side(dict(results), whole=True)


def shareable(results: Mapping[str, Any]) -> dict[str, Any]:
    """With no figure of under 11 patients."""
    shared = one_side(dict(results), whole=False)
    if "clinicians" not in shared:  # A side study's results withhold their own figures.
        return shared
    if shared["patients"] < FEWEST:
        return _without_verdict(shared)
    rows = [*shared["policies"], *shared["baselines"]]
    # In a trial, all patients less the other arms' are those of the small one.
    has_small_arm = shared["decisions"] <= shared["stays"] and any(
        row["diagnostics"]["few_treated"] for row in rows
    )
    for row in rows:
        diagnostics = row["diagnostics"]
        if diagnostics["few_treated"]:
            _withhold_estimates(row, shared)
        if has_small_arm or diagnostics["few_treated"] or diagnostics["few_followed"]:
            _withhold_followers(row)
        _withhold_small_shares(diagnostics, shared["decisions"])
    for row, full in zip(shared["policies"], whole(results)["policies"], strict=True):
        if row["rule"] and row["rule"]["changes"] is None:
            row |= {key: _blank(row[key]) for key in DIAGNOSTICS}  # They count what it changes.
            if full["rule"]["changes"]["patients"] < FEWEST:
                _withhold_estimates(row, shared)
    return shared


def _withhold_small_shares(diagnostics: dict[str, Any], decisions: int) -> None:
    """A share of the decisions gives their count."""
    agreed = (decisions * np.array(diagnostics["agreement"], dtype=float)).round()
    if a_few(agreed) or a_few(decisions - agreed):
        diagnostics["agreement"] = None
    bands = diagnostics["overlap"]
    counts = (decisions * np.array(bands, dtype=float)).round()
    is_hidden = a_few(counts)
    # The shares add up to 1, so the next smallest join them.
    for band in counts.argsort() if is_hidden.any() else ():
        if is_hidden.sum() < 2 or counts[is_hidden].sum() < FEWEST:
            is_hidden[band] |= counts[band] > 0
    diagnostics["overlap"] = [None if is_hidden[i] else share for i, share in enumerate(bands)]
    diagnostics |= {key: None for key, first in OF_THE_BANDS.items() if is_hidden[:first].any()}


def _withhold_followers(row: dict[str, Any]) -> None:
    """Importance sampling gives the number and outcomes of the stays that followed a policy."""
    row["ess"] = None
    row["diagnostics"] |= {key: _blank(row["diagnostics"][key]) for key in OF_THE_FOLLOWERS}
    others = {name: each for name, each in row["estimates"].items() if name not in OF_EVERY_STAY}
    row["estimates"] |= _blank(others)


def _withhold_estimates(row: dict[str, Any], results: dict[str, Any]) -> None:
    """Of a policy whose effect is that in a few patients, and all that is compared with it."""
    row |= _unjudged(row)
    row["diagnostics"]["e_value"] = None
    for contrast in results["contrasts"]:
        if row["name"] in (contrast["first"], contrast["second"]):
            contrast |= _blank(contrast)
    for point in (point for sweep in results["sweeps"] for point in sweep["points"]):
        if point["name"] == row["name"]:
            point |= {key: row[key] for key in ("difference", "simultaneous")}
    if row is results["policies"][0] or row["name"] in (g["against"] for g in results["subgroups"]):
        results["subgroups"] = []


def _without_verdict(results: dict[str, Any]) -> dict[str, Any]:
    """Every key stays. The bedside checks and the analyses withhold their own figures."""
    for row in [results["clinicians"], *results["policies"], *results["baselines"]]:
        row |= {key: _blank(value) for key, value in row.items() if key not in OF_THE_MODEL}
        row |= _unjudged(row) if "verdict" in row else {}
        if row.get("rule"):
            row["rule"]["on_record"] = None
    return results | {key: _blank(results[key]) for key in OF_THE_JUDGED} | {"withheld": True}


def _unjudged(row: dict[str, Any]) -> dict[str, Any]:
    blanks = {key: _blank(row[key]) for key in ESTIMATES}
    return blanks | {"verdict": "undecided", "sensitivity": None, "reasons": [WITHHELD]}


def _blank(content: Any) -> Any:
    """With None for every number."""
    if isinstance(content, dict):
        return {key: _blank(value) for key, value in content.items()}
    if isinstance(content, list):
        return [_blank(each) for each in content]
    return content if isinstance(content, str) else None
