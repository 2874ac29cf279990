"""Read the patients, compare the models split by split, fit the one to keep, and report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from sepsis import risk
from sepsis.pipelines.triplet.recipe import OURS, TripletRecipe
from sepsis.pipelines.triplet.results import results_of
from sepsis.report import render
from sepsis.report.wording.risk import summary
from sepsis.running.folder import RunFolder
from sepsis_data.console import console
from sepsis_data.errors import InputError
from sepsis_data.files import atomic
from sepsis_data.patients import PatientTable, load_patients
from sepsis_data.patients.coding import Coding
from sepsis_data.patients.reader import fingerprint
from sepsis_eval.classification import trial, tune

MOST_WORKERS = 8
SPLITS_A_WORKER = 3  # With fewer, a process's imports would cost more than it saves.


def run(recipe: TripletRecipe, out: Path) -> None:
    console.print(f"Reading {recipe.data}")
    table, folder = load_patients(recipe.data, recipe.table, recipe.seed), RunFolder(out)
    _require_cases_to_test(table, recipe)
    console.print(f"Predicting '{table.schema.label}' from {table.values.shape[1]} features.")
    with folder.claimed(recipe, fingerprint(table)):
        predictions = _compare(table, recipe, folder.private / "splits")
        if not (out / risk.FOLDER).exists():
            console.print("Fitting Triplet-GCN on all the patients")
            _fit_everyone(table, recipe, out / risk.FOLDER)
        results = results_of(table, predictions, recipe, risk.RiskModel.load(out))
        render(out, "triplet.html", results, ours=OURS)
    print(summary(results))


def _require_cases_to_test(table: PatientTable, recipe: TripletRecipe) -> None:
    """Each of three folds and the test patients must have both classes."""
    is_case = pd.Series(table.labels).groupby(table.patients).max()
    rarer = min(is_case.sum(), (1 - is_case).sum())
    if rarer * recipe.test_share < 2 or rarer * (1 - recipe.test_share) < 6:
        raise InputError(
            f"Label '{table.schema.label}' has too few patients in its rarer class for a "
            f"test_share of {recipe.test_share}."
        )


def _compare(table: PatientTable, recipe: TripletRecipe, folder: Path) -> pd.DataFrame:
    """Every model's predictions for each split's test patients. A finished split is kept."""
    paths = [folder / f"{number}.parquet" for number in range(recipe.splits)]
    waiting = [number for number, path in enumerate(paths) if not path.exists()]
    useful = min(torch.get_num_threads(), len(waiting) // SPLITS_A_WORKER, MOST_WORKERS)
    workers = useful if recipe.workers == "auto" else min(recipe.workers, len(waiting))
    if waiting:
        console.print(f"Comparing {len(recipe.contenders)} models on {recipe.splits} splits")
        jobs = (delayed(_one_split)(table, recipe, number) for number in waiting)
        for n, rows in enumerate(Parallel(max(1, workers), return_as="generator")(jobs)):
            with atomic(paths[waiting[n]]) as draft:
                rows.to_parquet(draft, index=False)
            console.print(f"Split {waiting[n] + 1} of {recipe.splits} is done")
    return pd.concat(map(pd.read_parquet, paths), ignore_index=True)


def _one_split(table: PatientTable, recipe: TripletRecipe, number: int) -> pd.DataFrame:
    seed = int(np.random.default_rng([recipe.seed, number]).integers(2**31))
    parts = []
    with threadpool_limits(1):  # So that the result is the same with any number of workers.
        for name, contender in recipe.contenders.items():
            rows, settings = trial(contender, table, recipe.test_share, recipe.trials, seed)
            rows = rows.assign(id=table.ids.array.take(rows["row"].to_numpy()), split=number)
            parts.append(rows.assign(model=name, settings=json.dumps(settings)))
    return pd.concat(parts)


def _fit_everyone(table: PatientTable, recipe: TripletRecipe, folder: Path) -> None:
    with threadpool_limits(1):
        settings, decision = tune(recipe.network, table, recipe.trials, recipe.seed)
        coding = Coding.fit(table.values, recipe.extended)
        (trainer,) = recipe.network.fit(coding, table, [settings], recipe.seed)
    risk.save(folder, trainer, recipe.table, table.schema, coding, decision)
