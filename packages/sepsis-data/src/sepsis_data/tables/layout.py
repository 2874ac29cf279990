"""A table's rows, long or wide, laid out as stays and steps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sepsis_data.errors import InputError
from sepsis_data.tables import cells, roles
from sepsis_data.tables.features import Features, encode
from sepsis_data.tables.long import Variables, describes_measurements
from sepsis_data.tables.options import TableOptions
from sepsis_data.tables.table import Table
from sepsis_data.tables.timeline import Timeline
from sepsis_data.tables.times import elapsed_hours

LONG_STEP_HOURS = 4.0
RESERVED = ["stay", "step", "patient", "died", "action", "reward", "dose_hours"]
PER_STEP = {
    "action": (roles.actions, "only"),
    "fluid": (roles.doses, "sum"),
    "vasopressor": (roles.doses, "max"),
    "reward": (roles.rewards, "sum"),
}


@dataclass(eq=False)
class Layout:
    """`steps` has no features yet: `features` has them, each with a value for every step."""

    stays: pd.DataFrame
    steps: pd.DataFrame
    features: Features
    units: dict[str, str]
    step_hours: float | None
    caveats: list[str]


def lay_out(table: Table, for_advice: bool) -> Layout:
    frame, options = table.frame, table.options
    keys = roles.assign_keys(frame.columns, options)
    stay = roles.stay_ids(frame[keys["stay"]])
    is_long = "variable" in keys
    variables = Variables.of(frame, keys, options.ignore) if is_long else Variables({}, {}, [])
    columns = dict(frame.drop(columns=[*keys.values(), *variables.unit_column]).items())
    columns |= variables.columns
    if not for_advice:
        for option in ("ignore", "keep", "categorical"):
            roles.require([*frame.columns, *variables.columns], getattr(options, option), option)
    rest = roles.assign_rest(columns, options, for_advice)
    timeless = [rest[role] for role in ("patient", "died") if role in rest]
    timeless += roles.find(columns, options.ignore)

    rows = _places(frame, keys, variables.columns, timeless, options)
    step_hours = options.step_hours or (LONG_STEP_HOURS if is_long and "step" not in rows else None)
    if step_hours and "step" not in rows:
        timeline = Timeline.of_hours(rows, step_hours, options.hold_hours, to_the_end=for_advice)
    else:
        timeline = Timeline.of_rows(rows)
    if not is_long and (row := timeline.repeated_row()) is not None:
        name = keys.get("step") or keys["time"]
        raise InputError(
            f"Stay {stay[row]} has several rows with {name} {frame[name][row]}. Remove the extra "
            "ones or, for a long table, set `variable` and `value`."
        )

    steps, caveats = timeline.steps.copy(), []
    for role in PER_STEP.keys() & rest.keys():
        check, how = PER_STEP[role]
        column, is_variable = check(columns[rest[role]]), rest[role] in variables.columns
        if is_long and not is_variable:
            column = timeline.once_per_moment(column)
        unrecorded_is_none = role == "reward" or (is_variable and role in roles.DOSES)
        steps[role] = timeline.given(column, how, 0.0 if unrecorded_is_none else np.nan)
        if is_variable and role in roles.DOSES:
            caveats.append(f"A step with no '{rest[role]}' row counts as one with no such dose.")
    steps = steps[[*timeline.steps, *(role for role in PER_STEP if role in steps)]]
    if "fluid" not in steps:
        steps = steps.drop(columns="dose_hours", errors="ignore")

    stays = _stays(
        steps["stay"], stay, {role: columns[name] for role, name in rest.items()}, for_advice
    )
    for name in table.groups:
        stays[name] = stays["stay"].map(cells.numbers(columns[name]).groupby(stay).first())
    for name in {*timeless, *rest.values(), *table.groups}:
        del columns[name]
    reserved = roles.find(columns, [*RESERVED, *rest])
    left_out = dict.fromkeys(reserved, "its name belongs to a role that another column has")
    if is_long and options.features is None:
        left_out |= {
            name: "it describes single measurements"
            for name in frame
            if name in columns and describes_measurements(columns[name], frame, keys)
        }
    usable = {name: column for name, column in columns.items() if name not in left_out}
    features = encode(usable, stay, options, for_advice)
    features.left_out |= left_out
    features.values = {
        name: pd.Series(timeline.state(column), copy=False)
        for name, column in features.values.items()
    }
    if is_long and for_advice:  # a variable without rows has not been measured yet
        for name in (name for name in options.features or [] if name not in features.values):
            features.add(name, {name: pd.Series(np.nan, steps.index)})
    by_role = {
        role: variables.units[name] for role, name in rest.items() if name in variables.units
    }
    units = table.units | variables.units | by_role
    return Layout(stays, steps, features, units, step_hours, sorted(caveats))


def _places(
    frame: pd.DataFrame,
    keys: Mapping[str, str],
    variables: Mapping[str, pd.Series],
    timeless: Collection[str],
    options: TableOptions,
) -> pd.DataFrame:
    """Each row's `stay`, and its `step`, `hours` or both.

    A long table's variables that never have a time are known from the start. The time of an
    outcome is ignored, or it would add steps to the stays that end in death.
    """
    stay, clock = frame[keys["stay"]], frame[keys.get("step") or keys["time"]]
    is_timed = np.ones(len(frame), dtype=bool)
    for name, column in variables.items():
        is_timed[column.index] = name not in timeless and clock[column.index].notna().any()
    timed = frame.loc[is_timed, list(set(keys.values()))]
    rows = pd.DataFrame({"stay": stay if cells.is_text(stay) else stay.astype("int64")})
    if "step" in keys:
        step = roles.complete(cells.whole_numbers(timed[keys["step"]])).reindex(frame.index)
        rows["step"] = step.fillna(step.groupby(stay).transform("min")).fillna(0).astype("int64")
    if "time" in keys:
        hours = elapsed_hours(timed[keys["time"]], timed[keys["stay"]], options.date_format)
        rows["hours"] = roles.complete(hours).reindex(frame.index, fill_value=0.0)
    return rows


def _stays(
    of_steps: pd.Series, of_rows: pd.Series, columns: Mapping[str, pd.Series], for_advice: bool
) -> pd.DataFrame:
    ids = of_steps.drop_duplicates().reset_index(drop=True)
    stays = pd.DataFrame({"stay": ids, "patient": ids})
    if "patient" in columns:
        patients = roles.per_stay(cells.to_ids(columns["patient"]), of_rows).reindex(ids)
        if patients.hasnans:
            name = columns["patient"].name
            raise InputError(f"Column '{name}' is empty for stay {patients.isna().idxmax()}.")
        stays["patient"] = (patients if cells.is_text(patients) else patients.astype("int64")).array
    if "died" in columns and not for_advice:
        stays["died"] = ids.map(roles.per_stay(roles.deaths(columns["died"]), of_rows))
    return stays
