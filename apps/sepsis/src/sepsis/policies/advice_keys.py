"""The `stay` and `step` that a policy's file may leave out, where each patient has one row."""

from pathlib import Path

import pandas as pd

from sepsis_data.cohort import TABLE_ROW, Cohort
from sepsis_data.errors import InputError
from sepsis_data.tables import TableOptions, read_frame, roles


def read_with_keys(path: Path, cohort: Cohort) -> pd.DataFrame:
    """The file, with its names in lower case, and with the keys that the cohort makes plain."""
    chosen = {role: cohort.settings.get(role) for role in ("stay", "patient")}
    id_names = roles.id_names(TableOptions.from_settings(chosen))
    table = read_frame(path, ids=id_names).rename(columns=lambda name: str(name).strip().lower())
    if not cohort.is_one_decision:
        return table
    if "stay" not in table:
        table = _with_stays(table, cohort, roles.find(table.columns, id_names), path)
    if "step" in table or "stay" not in table:
        return table
    steps = cohort.steps["step"].set_axis(cohort.steps["stay"].astype(str))
    return table.assign(step=table["stay"].astype(str).map(steps).fillna(0).astype(int))


def _with_stays(table: pd.DataFrame, cohort: Cohort, ids: list[str], path: Path) -> pd.DataFrame:
    """By the data's own column of ids if the file has it, and otherwise by position."""
    if ids:
        is_plain = cohort.stays["stay"].equals(cohort.stays["patient"])
        return table.assign(stay=table[ids[0]]) if is_plain else table
    if TABLE_ROW not in cohort.stays or cohort.settings.get("pooled"):
        return table
    if len(table) != (rows := len(cohort.stays) + len(cohort.excluded)):
        raise InputError(
            f"{path} has {len(table):,} rows, and the data's table {rows:,}. Without a column "
            "stay, it needs a row for each, in the same order."
        )
    table = table.iloc[cohort.stays[TABLE_ROW].to_numpy() - 1].reset_index(drop=True)
    return table.assign(stay=cohort.stays["stay"])
