"""The recipe that sets every estimator against the truth, in simulated worlds."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sepsis.policies.judging import FORMAT
from sepsis.report import render
from sepsis.running.folder import RunFolder
from sepsis.running.lightning_cli import silence_advice
from sepsis.settings.recipe import Recipe
from sepsis.tables import records
from sepsis_data.console import console
from sepsis_data.files import atomic
from sepsis_eval.panel import HEADLINE
from sepsis_eval.study import Study, summarise
from sepsis_eval.study import run as run_unit

SHOWN = ["world", "estimator", "logs", "bias", "rmse", "coverage", "width", "false_verdicts"]


@dataclass(frozen=True, kw_only=True)
class EstimatorRecipe(Recipe):
    """Judges policies of known value on many simulated logs.

    Args:
        study: The worlds, and how many logs of each.
    """

    study: Study = field(default_factory=Study)


RECIPE = EstimatorRecipe


def run(recipe: EstimatorRecipe, out: Path) -> None:
    silence_advice()
    with RunFolder(out).claimed(recipe, data="simulated"):
        paths = {out / "trials" / f"{unit.name}.parquet": unit for unit in recipe.study.units()}
        for number, (path, unit) in enumerate(paths.items(), start=1):
            if not path.exists():
                console.print(f"Trial {number} of {len(paths)}: {unit.world}")
                with atomic(path) as draft:
                    run_unit(unit).to_parquet(draft, index=False)
        tables = summarise(map(pd.read_parquet, paths))
        rows = {name: records(table) for name, table in tables.items()}
        # "policies" is kept for the runs that learn some.
        results = {"estimators": rows["estimators"], "judged_policies": rows["policies"]}
        render(out, "estimators.html", {"format": FORMAT, **results}, headline=HEADLINE)
    print(tables["estimators"][SHOWN].round(3).to_string(index=False))
