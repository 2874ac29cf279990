"""ROC, precision-recall and calibration curves, averaged over splits on fixed grids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from sepsis_data.base.privacy import FEWEST
from sepsis_eval.classification.risk_groups import shown_cuts
from sepsis_eval.intervals import wilson

GRID = np.linspace(0, 1, 51).round(2)
MOST_BINS = 10


def curves(
    predictions: pd.DataFrame, patients: np.ndarray, shown: Sequence[float] = ()
) -> dict[str, pd.DataFrame]:
    """Three tables with a `model` column, from the rows of `trial` with `model` and `split`.

    `shown` are risks at which other figures count the cases already.
    """
    tables: dict[str, list[pd.DataFrame]] = {"roc": [], "precision_recall": [], "calibration": []}
    for model, rows in predictions.groupby("model", sort=False):
        splits = [each for _, each in rows.groupby("split")]
        made = {
            "roc": {"false_positives": GRID, "sensitivity": np.mean(list(map(_roc, splits)), 0)},
            "precision_recall": {
                "recall": GRID[1:],
                "precision": np.mean(list(map(_precision, splits)), 0),
            },
            "calibration": _calibration(rows, patients, shown),
        }
        for name, table in made.items():
            tables[name].append(pd.DataFrame(table).assign(model=model))
    return {name: pd.concat(each, ignore_index=True) for name, each in tables.items()}


def _roc(rows: pd.DataFrame) -> np.ndarray:
    false, true, _ = roc_curve(rows["label"], rows["score"])
    return np.interp(GRID, false, true)


def _precision(rows: pd.DataFrame) -> np.ndarray:
    """At the highest threshold that reaches each recall. Interpolating would flatter it."""
    precision, recall, _ = precision_recall_curve(rows["label"], rows["score"])
    return precision[::-1][np.searchsorted(recall[::-1], GRID[1:] - 1e-9)]


def _calibration(
    rows: pd.DataFrame, patients: np.ndarray, shown: Sequence[float]
) -> list[dict[str, float]]:
    """A patient who is tested in several splits counts once in an interval."""
    stays, points = rows["row"].nunique(), []
    for _, part in rows.groupby(_bins(rows, patients, shown)):
        if (distinct := len(np.unique(patients[part["row"]]))) >= FEWEST:
            share = wilson(
                float(part["label"].mean()), min(distinct, stays * len(part) / len(rows))
            )
            observed = {"observed": share.value, "low": share.low, "high": share.high}
            points.append({"predicted": float(part["risk"].mean()), **observed})
    return points


def _bins(rows: pd.DataFrame, patients: np.ndarray, shown: Sequence[float]) -> np.ndarray:
    """Each row's. They are equal in size, but an edge moves to the nearest cut that is shown."""
    rarer = rows.drop_duplicates("row")["label"].value_counts().min()
    bins, risks = int(np.clip(rarer // (FEWEST + 1), 2, MOST_BINS)), rows["risk"].to_numpy()
    ordered, ranks = np.sort(risks), np.arange(1, bins) * len(rows) // bins
    candidates = [*shown, *ordered[ranks]]
    cuts = np.array(
        [0, *shown_cuts(candidates, risks, rows["label"].to_numpy(), patients[rows["row"]])]
    )
    nearest = np.abs(np.searchsorted(ordered, cuts)[:, None] - ranks).argmin(0)
    return np.digitize(risks, cuts[nearest])
