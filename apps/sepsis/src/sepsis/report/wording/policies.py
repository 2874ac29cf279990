"""Results in plain words."""

from collections.abc import Mapping
from typing import Any

NAMES = {
    "no-drugs": "No drugs (action 0)",
    "random": "Random actions",
    "likeliest": "Clinicians' likeliest action",
}
ESTIMATORS = {
    "is": "Importance sampling",
    "pdis": "Per-decision importance sampling",
    "wis": "Weighted importance sampling",
    "pdwis": "Per-decision weighted importance sampling",
    "dr": "Doubly robust",
    "wdr": "Weighted doubly robust",
    "fqe": "Fitted Q evaluation",
    "model-based": "Model-based",
}
BEHAVIOUR = {
    "states": "Learned states",
    "network": "Neural network",
    "neighbours": "Nearest neighbours",
    "forest": "Forest",
}
VERDICTS = {
    "better": "The evidence favours the policy over the clinicians",
    "worse": "The evidence favours the clinicians over the policy",
    "undecided": "These data cannot tell whether the policy is better or worse than the clinicians",
}


def percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.1%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return "\N{EN DASH}" if value is None else f"{round(value, digits) + 0:.{digits}f}"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{round(100 * difference, 1) + 0:+.1f}".replace("-", "\N{MINUS SIGN}")


def interval(estimate: Mapping[str, Any]) -> str:
    return f"{percent(estimate['low'])} to {percent(estimate['high'])}"


def summary(results: Mapping[str, Any]) -> str:
    """A few lines for the terminal."""
    rows = [{"name": "clinicians", **results["clinicians"]}, *results["policies"]]
    width = max(len(row["name"]) for row in rows)
    lines = [f"Survival on {results['stays']:,} held-out stays, with 95% intervals:"]
    for row in rows:
        truth = "" if row["true_value"] is None else f"true {percent(row['true_value'])}"
        cells = [f"{percent(row['value'])} ({interval(row)})", truth, row.get("verdict", "")]
        lines.append("  ".join(["", row["name"].ljust(width), *filter(None, cells)]))
    return "\n".join(lines)
