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
    """

    frame: pd.DataFrame
    options: TableOptions
    source: str = "table"
    units: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    exclusions: dict[str, pd.Series] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    action_grid: dict[str, int] = field(default_factory=dict)
