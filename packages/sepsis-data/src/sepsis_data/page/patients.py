"""Who is in a cohort ("Table 1"), and how much of each feature is unknown."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sepsis_data.cohort import Cohort, Columns, floats
from sepsis_data.page.wording import WITHHELD, label, outcome_groups, percent, quartiles
from sepsis_data.privacy import FEWEST

ENDS = {"window": "the window's end"}


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    cells: list[str]


@dataclass(frozen=True)
class TableOne:
    """`sizes` has the stays of each column, and `sections` the rows under each heading."""

    sizes: dict[str, int]
    sections: dict[str, list[Row]]


@dataclass(frozen=True)
class Missing:
    """The shares of steps at which a feature is unknown, and of stays in which it always is."""

    name: str
    steps: float
    stays: float


def table_one(cohort: Cohort) -> TableOne:
    stays, columns = cohort.stays, cohort.columns
    groups = {"All": np.ones(len(stays), dtype=bool)}
    died = floats(stays["died"]) == 1 if "died" in stays else groups["All"]
    if min(died.sum(), (~died).sum()) >= FEWEST:
        groups |= dict(zip(outcome_groups(cohort), (~died, died), strict=True))

    def rows(table: pd.DataFrame, names: Iterable[str]) -> list[Row]:
        return [
            row
            for name in names
            for row in _rows(label(cohort, name), columns.units.get(name, ""), table[name], groups)
        ]

    first_steps = cohort.steps.iloc[cohort.firsts]
    course = _course(cohort)
    later = [name for name in columns.groups if stays[name].dtype.kind in "biuf"]
    labels = [name for name in columns.groups if name not in later]
    sections = {
        "Patients": rows(stays, [*columns.static, *(name for name in labels if name != "sex")]),
        f"At the {'' if cohort.is_one_decision else 'first '}decision": rows(
            first_steps, _curated(columns)
        ),
        "Course": rows(course, course.columns),
        "Known only afterwards (not features by default)": rows(stays, later),
    }
    sizes = {name: int(members.sum()) for name, members in groups.items()}
    return TableOne(sizes, {heading: rows for heading, rows in sections.items() if rows})


def _curated(columns: Columns) -> list[str]:
    items = set(columns.items)
    return [name for name in columns.dynamic if name not in items]


def _course(cohort: Cohort) -> pd.DataFrame:
    stays, features = cohort.stays, cohort.columns.static
    course = pd.DataFrame({"Decisions": cohort.lengths}, index=stays.index)
    course = course.drop(columns="Decisions") if cohort.is_one_decision else course
    if "onset_hours" in stays and "onset_hours" not in features:
        course["Hours from ICU admission to onset"] = stays["onset_hours"]
    if "end" in stays and "end" not in features:
        for end in sorted(stays["end"].dropna().unique()):
            course[f"Record stops at {ENDS.get(end, end)}"] = stays["end"] == end
    return course


def _rows(name: str, unit: str, column: pd.Series, groups: dict[str, np.ndarray]) -> list[Row]:
    """One row for numbers, and one for each category of text."""
    if column.dtype.kind not in "biuf":
        categories = pd.get_dummies(column).astype(float).where(column.notna(), axis="index")
        return [row for c in categories for row in _rows(f"{name}: {c}", "", categories[c], groups)]
    values = floats(column)
    known = np.isfinite(values)
    is_flag = not unit and name != "Decisions" and np.isin(values[known], [0, 1]).all()
    cells = [_cell(values[known & members], bool(is_flag)) for members in groups.values()]
    return [Row(name, unit, cells)]


def _cell(values: np.ndarray, is_flag: bool) -> str:
    if len(values) < FEWEST:
        return WITHHELD
    return f"{values.sum():,.0f} ({percent(values.mean())})" if is_flag else quartiles(values)


def missingness(cohort: Cohort) -> list[Missing]:
    """Every feature, the most often unknown first."""
    starts = cohort.firsts
    found = []
    for name in cohort.columns.static:
        unknown = cohort.stays[name].isna().to_numpy()
        found.append(Missing(name, np.average(unknown, weights=cohort.lengths), unknown.mean()))
    for name in _curated(cohort.columns):
        unknown = cohort.steps[name].isna().to_numpy()
        found.append(Missing(name, unknown.mean(), np.logical_and.reduceat(unknown, starts).mean()))
    return sorted(found, key=lambda missing: -missing.steps)
