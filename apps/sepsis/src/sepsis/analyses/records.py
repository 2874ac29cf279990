"""Tables of the audit, the jumps and the importances, as JSON values."""

import json
from typing import Any

import pandas as pd

from sepsis_data.cohort import Cohort
from sepsis_data.errors import InputError


def records(table: pd.DataFrame, *index: str) -> list[dict[str, Any]]:
    """A mapping for each row, its index under these names, with null for what is missing."""
    named = table.rename_axis(list(index)).reset_index()
    return json.loads(named.to_json(orient="records"))


def require_drug(cohort: Cohort, drug: str | None, setting: str) -> None:
    drugs = dict.fromkeys([*cohort.columns.doses, *(cohort.settings.get("action_grid") or {})])
    if drug is not None and drug not in drugs:
        known = ", ".join(drugs) or "none, as it came with plain actions"
        raise InputError(f"{setting} is {drug!r}, but the data's drugs are: {known}.")
