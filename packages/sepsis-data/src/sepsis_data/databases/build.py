"""A Sepsis-3 cohort from a database's folder: files, events, sepsis, decisions, exclusions."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sepsis_data.cohort import Cohort, Columns
from sepsis_data.console import console, progress
from sepsis_data.databases import states
from sepsis_data.databases.cache import extracted_events
from sepsis_data.databases.engine import Connection, connect, queries
from sepsis_data.databases.exclusions import exclusion_reasons
from sepsis_data.databases.folder import locate_tables, mapping_of
from sepsis_data.databases.grid import HOUR
from sepsis_data.databases.groups import demographic_groups, diagnosis_groups
from sepsis_data.databases.mapping import Mapping
from sepsis_data.databases.options import DatabaseOptions
from sepsis_data.databases.overrides import apply_overrides, read_overrides
from sepsis_data.databases.quality import count_rows
from sepsis_data.databases.store import fill_store, open_store
from sepsis_data.databases.timeline import decision_grid, treatments
from sepsis_data.errors import InputError

DEFAULT_STEP_HOURS = 4.0
STATIC = ["gender", "age", "readmission"]
HISTORY = ["sofa", "previous_fluid", "previous_vasopressor", "urine", "fluid_balance"]
ON_REQUEST = ["fluid_total", "urine_total", "previous_steroid"]
DOSES = ["fluid", "vasopressor", "vasopressor_mean", "steroid"]
UNITS = {
    "age": "years",
    **dict.fromkeys(["sofa", "sirs"], "points"),
    **dict.fromkeys(["fluid", "previous_fluid", "urine", "fluid_balance"], "mL"),
    **dict.fromkeys(["vasopressor", "vasopressor_mean", "previous_vasopressor"], "mcg/kg/min"),
    **dict.fromkeys(["fluid_total", "urine_total"], "mL"),
    **dict.fromkeys(["steroid", "previous_steroid"], "mg"),
}


def build_cohort(folder: str | Path, options: DatabaseOptions | None = None) -> Cohort:
    """Build the cohort of a MIMIC-IV, MIMIC-III, eICU or AmsterdamUMCdb folder."""
    folder, options = Path(folder), options or DatabaseOptions()
    overrides = read_overrides(options.mapping)
    mapping = apply_overrides(mapping_of(folder), overrides)
    options = replace(
        options,
        step_hours=options.step_hours or DEFAULT_STEP_HOURS,
        outcome=options.outcome or mapping.outcomes[0],
        mapping=overrides,
    )
    if options.outcome not in mapping.outcomes:
        raise _unknowable(options, mapping, mapping.outcomes)
    paths = locate_tables(folder, mapping)
    if absent := [table.file for name, table in mapping.tables.items() if name not in paths]:
        console.print(f"{folder} has no {', '.join(absent)} table; building without.")
    files = sorted(paths.values())
    with progress() as bars:
        size = sum(path.stat().st_size for path in files)
        task = bars.add_task(f"Reading {mapping.title}", total=size)
        read = partial(fill_store, paths, mapping, advance=partial(bars.advance, task))
        with (
            extracted_events(options.cache, folder, files, mapping, read) as (events, scratch),
            connect(scratch) as db,
        ):
            bars.remove_task(task)
            bars.add_task("Laying out decisions", total=None)
            open_store(db, mapping, events)
            return _assemble(db, folder, mapping, options)


def _assemble(db: Connection, folder: Path, mapping: Mapping, options: DatabaseOptions) -> Cohort:
    quality = count_rows(db, mapping, options.mapping)
    grid = decision_grid(db, options)
    with ThreadPoolExecutor(1) as pool, db.cursor() as beside:
        pending = pool.submit(states.features, beside, grid, mapping.concepts, options.summaries)
        steps = treatments(db, grid, options)
        features = pending.result().join(steps[HISTORY])
    stays = db.execute(queries("sql/stays")["stays"]).df()
    stays["died"] = stays[f"died_{options.outcome}"]
    known = [outcome for outcome in mapping.outcomes if stays[f"died_{outcome}"].notna().any()]
    if known and options.outcome not in known:
        raise _unknowable(options, mapping, known)
    rules, reasons = exclusion_reasons(stays, steps, mapping, options)
    excluded = stays.assign(stay=stays["stay_id"], reason=reasons)[reasons.notna()]
    if len(excluded) == len(stays):
        counts = "".join(f"; {(reasons == r).sum()}: {r}" for r in rules if (reasons == r).any())
        raise InputError(f"The cohort is empty. {folder} has {len(stays)} ICU stays{counts}.")

    kept = stays[reasons.isna()].astype({"died": int, "readmission": float, "end": "str"})
    groups = diagnosis_groups(db, kept).assign(septic_shock=kept["septic_shock"])
    groups = groups.join(demographic_groups(kept))
    kept["stay"], steps["stay"] = kept["stay_id"], stays["stay_id"].to_numpy()[grid.stays]
    moments = steps[["stay", "step"]].assign(hours=grid.times / HOUR)
    steps = pd.concat([moments, features, steps[[*ON_REQUEST, *DOSES, "dose_hours"]]], axis=1)
    described = kept[["stay", "patient", "onset_hours", "died", "end", *STATIC]].join(groups)
    return Cohort(
        stays=described.reset_index(drop=True),
        steps=steps[steps["stay"].isin(kept["stay"])].reset_index(drop=True),
        columns=Columns(
            static=list(STATIC),
            dynamic=list(features),
            doses=list(DOSES),
            volumes=["fluid", "steroid"],
            groups=list(groups),
            units=_units(list(features), mapping),
            on_request=list(ON_REQUEST),
        ),
        source=mapping.name,
        settings={name: value for name, value in asdict(options).items() if name != "cache"},
        rules=rules,
        excluded=excluded[["stay", "reason", "onset_hours"]].reset_index(drop=True),
        quality=quality,
    )


def _units(features: list[str], mapping: Mapping) -> dict[str, str]:
    units = {}
    for name in features:
        concept = mapping.concepts.get(name) or mapping.concepts.get(name.rpartition("_")[0])
        if concept and concept.unit:
            units[name] = str(concept.unit)
    return units | UNITS


def _unknowable(options: DatabaseOptions, mapping: Mapping, known: list[Any]) -> InputError:
    return InputError(
        f"This release of {mapping.title} cannot tell the outcome {options.outcome}. "
        f"Choose one of: {', '.join(known)}."
    )
