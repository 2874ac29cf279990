"""Records cut off before an onset, with controls cut off at the same hour."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sepsis_data.tables import cells

SUMMARIES = {"lowest": "min", "highest": "max", "count": "count"}


def match(onsets: np.ndarray, ends: np.ndarray, controls: int, seed: int) -> np.ndarray:
    """For each stay, the onset of the case that it is or is matched to; NaN if it is not used.

    A control is followed at least until its case's onset, and serves once. Every case gets the
    same number of controls or is dropped, so no hour is likelier among cases than among controls.

    Args:
        onsets: (N,) hours, for the cases; NaN otherwise.
        ends: (N,) the last hour of each stay that may be a control; NaN otherwise.
        controls: For each case; fewer if the table has too few.
        seed: Of the draws.
    """
    rng, matched = np.random.default_rng(seed), np.full(len(onsets), np.nan)
    cases, others = (rng.permutation(np.flatnonzero(~np.isnan(each))) for each in (onsets, ends))
    controls = max(1, min(controls, len(others) // max(1, len(cases))))
    waiting, pool = list(others[np.argsort(ends[others], kind="stable")]), []
    # The latest onsets have the fewest possible controls, so they choose first.
    for case in cases[np.argsort(-onsets[cases], kind="stable")]:
        while waiting and ends[waiting[-1]] >= onsets[case]:
            pool.append(waiting.pop())
        if len(pool) >= controls:
            matched[[case, *(_draw(pool, rng) for _ in range(controls))]] = onsets[case]
    return matched


def _draw(pool: list[int], rng: np.random.Generator) -> int:
    place = rng.integers(len(pool))
    pool[place], pool[-1] = pool[-1], pool[place]
    return pool.pop()


def summarise(
    columns: Mapping[str, pd.Series],
    stay: pd.Series,
    hours: pd.Series,
    cutoffs: np.ndarray,
    window_hours: float | None = None,
    wanted: Mapping[str, str] | None = None,
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """Each column's latest value before the stay's cutoff, and the column behind each feature.

    With `window_hours`, a number that changes also gets its lowest and highest value and its count
    in that many hours before the cutoff. `wanted`, if given, settles which do.
    """
    values: dict[str, pd.Series] = {}
    origins: dict[str, str] = {}
    stays = pd.RangeIndex(len(cutoffs))
    age = pd.Series(cutoffs[stay.to_numpy()] - hours.to_numpy())
    for name, column in columns.items():
        known = column.dropna()
        rows = pd.DataFrame({"value": known, "stay": stay[known.index], "age": age[known.index]})
        rows = rows[rows["age"] > 0].sort_values("age", ascending=False, kind="stable")
        by_stay = rows.groupby("stay")["value"]
        made = {name: by_stay.last().reindex(stays)}
        if window_hours and not cells.is_text(column):
            recent = rows[rows["age"] <= window_hours].groupby("stay")["value"]
            changes = wanted is None and (by_stay.min() < by_stay.max()).any()
            for word, how in SUMMARIES.items():
                if changes or f"{name} ({word})" in (wanted or ()):
                    summary = recent.agg(how).reindex(stays).astype(float)
                    made[f"{name} ({word})"] = summary.fillna(0) if how == "count" else summary
        values |= made
        origins |= dict.fromkeys(made, name)
    return values, origins
