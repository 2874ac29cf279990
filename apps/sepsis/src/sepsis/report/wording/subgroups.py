"""The audit's findings in plain words."""

from collections.abc import Mapping
from typing import Any

from sepsis_data.actions import ActionSpace
from sepsis_data.cohort import Cohort
from sepsis_data.page.wording import WITHHELD, label


def column_name(cohort: Cohort, name: str) -> str:
    return {"died": "Died"}.get(name) or label(cohort, name)


def measure(test: Mapping[str, Any], drug: str | None, space: ActionSpace) -> str:
    if test["measure"] == "mean":
        return f"mean {test['of']} level"
    if drug is None:
        return f"decisions with action {test['of']}"
    if test["of"] == 0:
        return f"decisions with no {drug}"
    return f"decisions at {drug} level {test['of']} of {space.grid[drug] - 1}"


def amount(test: Mapping[str, Any], key: str, signed: bool = False) -> str:
    """A mean in levels, or a share in percent."""
    if (value := test[key]) is None:
        return WITHHELD
    scale, digits = (1, 2) if test["measure"] == "mean" else (100, 1)
    text = f"{round(scale * value, digits) + 0:{'+' if signed else ''}.{digits}f}"
    return text.replace("-", "\N{MINUS SIGN}")
