"""A table as a cohort."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sepsis_data.cohort import Cohort, Columns
from sepsis_data.console import console
from sepsis_data.errors import InputError
from sepsis_data.tables import cells, roles
from sepsis_data.tables.features import Features, encode, unchanging
from sepsis_data.tables.frames import naming, read_frame, tidy
from sepsis_data.tables.leaks import Future
from sepsis_data.tables.options import TableOptions
from sepsis_data.tables.times import elapsed_hours

RESERVED = ["stay", "step", "patient", "died", "action", "reward", "dose_hours"]


def read_table(
    source: str | Path | pd.DataFrame,
    options: TableOptions | None = None,
    *,
    for_advice: bool = False,
) -> Cohort:
    """Read a CSV, Excel or Parquet file, or a DataFrame.

    With `for_advice` no outcome or treatment is needed and no row is dropped. Pass
    `TableOptions.from_settings(cohort.settings)` then, to get the features of `cohort`.
    """
    options = options or TableOptions()
    ids = roles.id_names(options)
    if isinstance(source, pd.DataFrame):
        with naming("The table"):
            return _cohort(tidy(source, ids), options, for_advice)
    frame = read_frame(source, ids=ids, sheet=options.sheet)
    with naming(source):
        return _cohort(frame, options, for_advice)


def _cohort(frame: pd.DataFrame, options: TableOptions, for_advice: bool) -> Cohort:
    keys = roles.assign_keys(frame.columns, options)
    rest = roles.assign_rest(frame.columns, options, for_advice)
    stay = roles.stay_ids(frame[keys["stay"]])
    if "step" in keys:
        order = cells.whole_numbers(roles.complete(frame[keys["step"]])).astype("int64")
    else:
        order = roles.complete(elapsed_hours(frame[keys["time"]], stay, options.date_format))
    steps = pd.DataFrame({"stay": stay, "step": order}).sort_values(["stay", "step"])
    if steps.duplicated().any():
        raise InputError(f"Stay {steps['stay'][steps.duplicated()].iloc[0]} repeats a step.")
    frame, steps = frame.take(steps.index).reset_index(drop=True), steps.reset_index(drop=True)
    stay = steps["stay"]
    if "time" in keys:
        steps["step"] = steps.groupby("stay").cumcount()
    is_first = ~stay.duplicated().to_numpy()
    stays = pd.DataFrame({"stay": stay[is_first].array, "patient": stay[is_first].array})
    if "patient" in rest:
        stays["patient"] = roles.complete(roles.per_stay(frame[rest["patient"]], stay)).array
    if "died" in rest and not for_advice:
        died = roles.per_stay(roles.deaths(frame[rest["died"]]), stay)
        stays["died"] = roles.complete(died).astype("int64").array
    doses = [dose for dose in roles.DOSES if dose in rest]
    for dose in doses:
        steps[dose] = roles.doses(frame[rest[dose]])
    n_actions = options.n_actions
    if "action" in rest:
        steps["action"] = roles.actions(frame[rest["action"]], n_actions)
        if n_actions is None and not for_advice:
            n_actions = int(steps["action"].max()) + 1
    if "reward" in rest:
        steps["reward"] = roles.rewards(frame[rest["reward"]])
    used = [*keys.values(), *rest.values(), *roles.find(frame, [*options.ignore, *RESERVED])]
    features: Features = encode(frame.drop(columns=used), stay, options, not for_advice)
    static = [] if for_advice else unchanging(features, is_first)
    if not for_advice:
        future = Future(is_first, stays["died"].to_numpy(), steps.filter(roles.TREATMENTS))
        for name, values in features.values.items():
            if reason := future.leak(features.origins[name], np.asarray(values), name in static):
                features.leave_out(features.origins[name], reason)
    for name, reason in features.left_out.items():
        console.print(f"Column '{name}' is left out: {reason}.")
    static = features.of(static if options.static is None else options.static)
    dynamic = [name for name in features.values if name not in static]
    table = pd.DataFrame(features.values, index=steps.index, copy=False)
    stays = pd.concat([stays, table.loc[is_first, static].reset_index(drop=True)], axis="columns")
    steps = pd.concat([steps, table[dynamic]], axis="columns")
    volumes = [dose for dose in doses if dose == "fluid"]
    columns = Columns(static, dynamic, doses, volumes, n_actions=None if doses else n_actions)
    used_options = replace(options, features=[*table], static=static, n_actions=n_actions)
    return Cohort(stays, steps, columns, "table", asdict(used_options))
