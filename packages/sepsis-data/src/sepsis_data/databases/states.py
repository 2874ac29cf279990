"""The features at each decision: the latest value that was known, while it is fresh enough."""

import numpy as np
import pandas as pd

from sepsis_data.databases.engine import Connection, create_table, queries
from sepsis_data.databases.mapping import Concept

STATISTICS = ("mean", "min", "max", "sd")


def store_features(db: Connection, concepts: dict[str, Concept]) -> None:
    rows = [
        (number, name, round(concept.hold * 3600), concept.vital)
        for number, (name, concept) in enumerate(concepts.items())
        if concept.hold
    ]
    create_table(db, "features", "feature SMALLINT, concept concept, hold BIGINT, vital BOOL", rows)


def held_values(db: Connection, steps: pd.DataFrame, concepts: dict[str, Concept]) -> pd.DataFrame:
    """A column for each concept that has a `hold`, and a row for each of `steps`."""
    seen = db.execute(queries("sql/steps")["latest"]).fetchnumpy()
    stays, moments = steps["stay"].to_numpy(), steps["time"].to_numpy()
    rows = np.searchsorted(stays, seen["stay"]) + seen["k"]
    columns = {}
    for number, (name, concept) in enumerate(concepts.items()):
        if concept.hold:
            own = np.flatnonzero(seen["feature"] == number)
            own = own[np.lexsort((rows[own], seen["time"][own], seen["stay"][own]))]
            # Ranked by stay and time of measurement, a running maximum finds the latest value,
            # even where results came back out of order.
            rank = np.full(len(steps), -1)
            rank[rows[own]] = np.arange(len(own))
            rank = np.maximum.accumulate(rank)
            column = np.full(len(steps), np.nan)
            at = np.flatnonzero(rank >= 0)
            latest = own[rank[at]]
            is_fresh = moments[at] - seen["time"][latest] <= concept.hold * 3600
            usable = is_fresh & (seen["stay"][latest] == stays[at])
            column[at[usable]] = seen["value"][latest[usable]]
            columns[name] = column
    return pd.DataFrame(columns)


def summaries(db: Connection, steps: pd.DataFrame, concepts: dict[str, Concept]) -> pd.DataFrame:
    """Each vital sign's mean, minimum, maximum and SD over the step before each decision."""
    seen = db.execute(queries("sql/steps")["summaries"]).fetchnumpy()
    rows = np.searchsorted(steps["stay"], seen["stay"]) + seen["k"]
    columns = {}
    for number, (name, concept) in enumerate(concepts.items()):
        own = seen["feature"] == number
        for statistic in STATISTICS if concept.vital else ():
            columns[f"{name}_{statistic}"] = column = np.full(len(steps), np.nan)
            column[rows[own]] = seen[statistic][own]
    return pd.DataFrame(columns)


def with_scores(values: pd.DataFrame) -> pd.DataFrame:
    """Add SIRS, in which an unknown value is normal, and the shock index."""
    criteria = (
        (values["temperature"] < 36) | (values["temperature"] > 38),
        values["heart_rate"] > 90,
        (values["resp_rate"] > 20) | (values["paco2"] < 32),
        (values["wbc"] < 4) | (values["wbc"] > 12) | (values["bands"] > 10),
    )
    return values.drop(columns="bands").assign(
        ventilated=values["ventilated"].fillna(0),
        sirs=np.sum(criteria, axis=0, dtype=float),
        shock_index=values["heart_rate"] / values["sbp"],
    )
