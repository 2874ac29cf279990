"""What a run says in results.json. It holds no patient, and no count of a small group."""

import json
from typing import Any

import numpy as np
import pandas as pd

from sepsis.report.study.characteristics import characteristics, side_by_side
from sepsis.report.study.flow import flow
from sepsis.studies.risk.model import RiskModel
from sepsis.studies.risk.recipe import OURS, PAPERS, TripletRecipe
from sepsis.tables import records
from sepsis_data.base.privacy import FEWEST, Twofold, twofold
from sepsis_data.patients import PatientOptions, PatientTable
from sepsis_data.patients.reader import by_reason
from sepsis_data.simulators import SIMULATORS
from sepsis_eval.classification import curves, summarise

FORMAT = 1
NETWORK = ("width", "members", "dropout", "feature_dropout", "lr", "alpha", "gamma")


def results_of(
    table: PatientTable, predictions: pd.DataFrame, recipe: TripletRecipe, kept: RiskModel
) -> dict[str, Any]:
    tables = summarise(predictions, table.labels, recipe.test_share, OURS)
    gaps = {row.pop("model"): row for row in records(tables["differences"])}
    models: list[dict[str, Any]] = [
        {
            "name": name,
            **{row.pop("metric"): row for row in records(rows.drop(columns="model"))},
            "auc_difference": gaps.get(name),
            "settings": _choices(predictions[predictions["model"] == name]),
        }
        for name, rows in tables["metrics"].groupby("model", sort=False)
    ]
    baselines = [each for each in models if each["name"] not in (OURS, PAPERS)]
    best = max(baselines, key=lambda each: each["auc"]["value"], default={})
    return {
        "format": FORMAT,
        "data": described(table, recipe.table, kept) | {"simulated": recipe.data in SIMULATORS},
        "protocol": {
            **{name: getattr(recipe, name) for name in ("splits", "test_share", "trials")},
            "extended": recipe.extended,
            "baseline_bands": recipe.has_bands,
            "transductive": kept.network.transductive,
            "papers_is_transductive": recipe.model.get("transductive", True),
        },
        "models": models,
        "best_baseline": best.get("name"),
        "threshold": kept.decision.threshold,
        "network": {name: kept.network.hparams[name] for name in NETWORK},
        "curves": twofold(_curves, predictions, table.patients),
    }


def described(table: PatientTable, options: PatientOptions, kept: RiskModel) -> dict[str, Any]:
    """The patients that a model learned from, or is validated on."""
    coding, moment = kept.coding, table.schema.moment
    hours = {"onset": ["lead_hours", "window_hours"], "first": ["first_hours"]}.get(moment, [])
    return {
        "label": table.schema.label,
        "stays": len(table),
        "patients": len(np.unique(table.patients)),
        "cases": int(table.labels.sum()),
        "moment": moment,
        **{name: getattr(options, name) for name in hours},
        "features": list(table.values),
        "kinds": {n: list(getattr(coding, n)) for n in ("numeric", "binary", "categorical")},
        "left_out": by_reason(table.left_out),
        "excluded": {
            why: Twofold(n if n >= FEWEST else None, n) for why, n in table.excluded.items()
        },
        "flow": twofold(flow, [("In the data", table.excluded)], "Analysed", len(table)),
        "characteristics": twofold(_characteristics, table),
    }


def _curves(predictions: pd.DataFrame, patients: np.ndarray) -> dict[str, Any]:
    return {name: records(each) for name, each in curves(predictions, patients).items()}


def _characteristics(table: PatientTable) -> dict[str, Any]:
    columns = table.values.items()
    rows = [row for name, column in columns for row in characteristics("Predictors", name, column)]
    groups = {"Not cases": table.labels == 0, "Cases": table.labels == 1}
    return side_by_side(rows, groups, table.patients)


def _choices(rows: pd.DataFrame) -> list[dict[str, float]]:
    """The settings that tuning chose on each split."""
    return [json.loads(each) for each in rows.drop_duplicates("split")["settings"]]
