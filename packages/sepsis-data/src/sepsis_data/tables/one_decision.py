"""A table with a row for each patient, which needs no `stay` or `step`: it is one decision."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from sepsis_data.errors import InputError
from sepsis_data.tables import cells, roles
from sepsis_data.tables.leaks import CHANCE, FEW_STAYS
from sepsis_data.tables.table import Table

ROW, STEP = "(row)", "(only step)"
PERSON = re.compile(
    r"((patient|pat|pt|p|subject|subj|participant|person|case|study|record|icu_?stay|stay|hadm"
    r"|admission|encounter|visit)[\W_]*)?(id|no|nr|num|number)|subject|participant|encounter|traj",
    re.I,
)
SLIPS = 0.02  # The share of rows whose id may repeat by a typing error.
CAVEAT = (
    "Each row is one decision, and each feature counts as known before it. A column that was "
    "recorded after the treatment began would bias every result."
)


def with_keys(table: Table) -> Table:
    """The table with a stay and a step for each row, if it is one that may go without them."""
    frame, options = table.frame, table.options
    found = roles.assign(frame.columns, options, roles.KEYS)
    is_placed = "step" in found or options.time or {"stay", "time"} <= found.keys()
    is_long = options.variable or options.value or {"variable", "value"} <= found.keys()
    if is_placed or is_long or options.one_decision is False:
        return table
    found |= roles.assign(frame.columns, options, ["patient", "died", "action"], strict=False)
    ids = frame[name] if (name := found.get("stay") or found.get("patient")) else None
    has_ids = ids is not None and roles.stay_ids(ids).is_unique
    if "stay" in found and not has_ids:
        return table
    if not has_ids and not options.one_decision:
        _refuse_several_rows(frame, found, options.ignore)
    keys = {ROW: ids if has_ids else np.arange(1, len(frame) + 1), STEP: 0}
    times = roles.find(frame.columns, roles.USUAL_NAMES["time"]) if "time" in found else []
    counters = [name for name in frame if _numbers_the_rows(frame[name])]
    left_out = dict.fromkeys(times, "it holds dates or times")
    left_out |= dict.fromkeys(counters, "it numbers the rows")
    kept = roles.find(frame.columns, options.keep) if options.features is None else [*left_out]
    return replace(
        table,
        frame=frame.drop(columns=found.get("stay", [])).assign(**keys),
        options=replace(options, stay=ROW, step=STEP),
        left_out={name: why for name, why in left_out.items() if name not in kept},
        caveats=[*table.caveats, CAVEAT],
        has_row_for_each_stay=True,
        is_numbered_by_row=not has_ids,
    )


def _numbers_the_rows(column: pd.Series) -> bool:
    if column.dtype.kind not in "iu" or len(column) < 2 * FEW_STAYS:
        return False
    return column.min() in (0, 1) and column.max() <= len(column) and column.is_unique


def _refuse_several_rows(
    frame: pd.DataFrame, found: Mapping[str, str], ignored: Collection[str]
) -> None:
    """Rows of one patient that pass for several patients would make every interval too narrow."""
    outcome = frame[found["died"]] if "died" in found else None
    for name, column in frame.items():
        repeats = column.dropna().duplicated().sum()
        if not repeats or name in (found.get("died"), found.get("action")):
            continue
        is_person = PERSON.fullmatch(str(name)) and not roles.find(ignored, [str(name)])
        if name == found.get("patient") or (is_person and repeats > SLIPS * len(frame)):
            sign = "repeats its ids"
        elif _counts_and_restarts(column):
            sign = "counts up and starts again"
        elif outcome is not None and _groups_by_outcome(column, outcome):
            sign = "has values whose rows always share their outcome"
        else:
            continue
        raise InputError(
            f"There is no column 'stay', yet patients seem to have several rows: column '{name}' "
            f"{sign}. Set `stay` and `step` to their columns or, if each row is a decision with "
            "an outcome of its own, set `one_decision` to true."
        )


def _counts_and_restarts(column: pd.Series) -> bool:
    """Whether each row is one more than the last, or else back at the start, as steps are."""
    if column.dtype.kind not in "iu" or column.nunique() < 3:
        return False
    values = column.to_numpy(dtype=np.int64)
    rises, restarts = np.diff(values) == 1, values[1:] == values[0]
    return bool((rises | restarts).all() and rises.sum() >= FEW_STAYS and restarts.any())


def _groups_by_outcome(column: pd.Series, outcome: pd.Series) -> bool:
    """Whether its values mark many small groups of rows, each with one outcome, beyond luck."""
    known = column.notna() & outcome.notna()
    groups, events = pd.factorize(column[known])[0], pd.factorize(outcome[known])[0] == 0
    sizes, counts = np.bincount(groups), np.bincount(groups, weights=events)
    if len(sizes) < FEW_STAYS or ((counts > 0) & (counts < sizes)).any():
        return False
    # The day of death groups rows by outcome too, but its rows do not lie together.
    are_together = np.count_nonzero(np.diff(groups)) + 1 == len(sizes)
    is_ordered = not cells.is_text(column) and _parts(column[known].to_numpy(), events)
    if not are_together and (is_ordered or sizes.max() > known.sum() / 5):
        return False
    share = events.mean()
    luck = np.maximum(share**sizes + (1 - share) ** sizes, np.finfo(float).tiny)
    return bool(np.log(luck).sum() < math.log(CHANCE))


def _parts(values: np.ndarray, events: np.ndarray) -> bool:
    """Whether one threshold on the values parts the events from the rest."""
    return bool(np.diff(events[values.argsort(kind="stable")]).sum() <= 1)
