"""A table on its way to being a cohort."""

from dataclasses import dataclass, field

import pandas as pd

from sepsis_data.tables.options import TableOptions


@dataclass(frozen=True, eq=False)
class Table:
    """A tidy frame, how to read it, and what is known of the pipeline that made it.

    Attributes:
        groups: Columns that describe a stay but are no features.
        exclusions: The ids of the stays that each rule leaves out.
        caveats: What a reader of the results should know about the table.
        action_grid: The levels of each drug, where actions are known to combine them.
        left_out: The columns that are already known to be no features, and why.
        outcome_name: The event to avoid, if it is not death.
        has_row_for_each_stay: Whether it came so, without steps.
        is_numbered_by_row: Whether its stays had no ids, and got the numbers of their rows.
    """

    frame: pd.DataFrame
    options: TableOptions
    source: str = "table"
    units: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    exclusions: dict[str, pd.Series] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    action_grid: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    outcome_name: str | None = None
    has_row_for_each_stay: bool = False
    is_numbered_by_row: bool = False
