"""How well the MIMIC-IV cohort agrees with what mimic-code computes from the same files.

    python benchmarks/cohort_agreement.py MIMIC_IV REFERENCE

REFERENCE holds mimic-code's tables sepsis3, sofa, norepinephrine_equivalent_dose and urine_output
as .csv.gz files. Only the stays in its sofa table are compared. The last line is JSON, with each
share that agrees; "ratio" is the least of them over its target.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from sepsis_data.databases import DatabaseOptions, build_cohort
from sepsis_data.databases.engine import connect
from sepsis_data.databases.folder import locate_tables, mapping_of
from sepsis_data.databases.grid import HOUR, Grid
from sepsis_data.databases.sofa import sofa_scores
from sepsis_data.databases.store import fill_store, open_store

TARGETS = {"membership": 0.97, "onset": 0.95, "sofa": 0.95, "vasopressor": 0.95, "urine": 0.95}


def read_reference(folder: Path, name: str, admitted: pd.Series) -> pd.DataFrame:
    """A table with its times in seconds from ICU admission."""
    table = pd.read_csv(folder / f"{name}.csv.gz").rename(columns={"stay_id": "stay"})
    for column in table.columns[table.columns.str.endswith("time")]:
        seconds = pd.to_datetime(table[column]).dt.as_unit("s").astype("int64")
        table[column] = seconds - table["stay"].map(admitted)
    return table


def hourly_sofa(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    """The SOFA that decides membership, for every stay, septic or not; and admission times."""
    mapping = mapping_of(folder)
    with tempfile.TemporaryDirectory() as name, connect(Path(name)) as db:
        paths = locate_tables(folder, mapping)
        fill_store(paths, mapping, Path(name), lambda _: None, everyone=True)
        open_store(db, mapping, Path(name))
        stays = db.sql("SELECT stay_id, origin FROM stays ORDER BY stay").df()
        grid = Grid.of(db, "monitored", HOUR)
        (drawn,) = sofa_scores(db, grid, "time")
    scores = {"stay": stays["stay_id"].to_numpy()[grid.stays], "endtime": grid.times}
    return pd.DataFrame(scores).assign(drawn=drawn), stays.set_index("stay_id")["origin"]


def per_step(steps: pd.DataFrame, rows: pd.DataFrame, inside: str, value: str, how: str):
    """Aggregate the reference's rows that are `inside` each step."""
    pairs = steps[["stay", "time", "stop"]].reset_index().merge(rows, on="stay").query(inside)
    return pairs.groupby("index")[value].agg(how).reindex(steps.index)


def compare(folder: Path, reference: Path) -> dict[str, pd.DataFrame]:
    """For each measure, a table with our value, theirs, and whether they agree."""
    scores, admitted = hourly_sofa(folder)
    sofa, sepsis, doses, urine = (
        read_reference(reference, name, admitted)
        for name in ("sofa", "sepsis3", "norepinephrine_equivalent_dose", "urine_output")
    )
    options = DatabaseOptions(step_hours=1, window="onset-to-discharge", cache="off")
    cohort = build_cohort(folder, options)
    onsets = pd.DataFrame({"stay": sofa["stay"].unique()})
    everyone = pd.concat([cohort.stays, cohort.excluded]).set_index("stay")
    onsets["ours"] = onsets["stay"].map(everyone["onset_hours"])
    onsets["theirs"] = (
        onsets["stay"].map(sepsis.set_index("stay")["suspected_infection_time"]) / 3600
    )

    hourly = sofa.merge(scores, how="left", on=["stay", "endtime"])
    steps = cohort.steps[cohort.steps["stay"].isin(sofa["stay"])]
    steps = steps.assign(time=(steps["hours"] * 3600).round().astype(int))
    steps = steps.assign(stop=steps["time"] + (steps["dose_hours"] * 3600).round())
    states = steps.merge(sofa, left_on=["stay", "time"], right_on=["stay", "endtime"])
    running = "starttime < stop and endtime > time"
    peak = per_step(steps, doses, running, "norepinephrine_equivalent_dose", "max").fillna(0)
    passed = per_step(steps, urine, "time - 3600 < charttime <= time", "urineoutput", "sum")

    def table(rows, ours, theirs, tolerance=0.0):
        agrees = np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)
        return rows.assign(ours=ours, theirs=theirs, agrees=agrees)

    septic = onsets.dropna()
    return {
        "membership": table(onsets, onsets["ours"].notna(), onsets["theirs"].notna()),
        "onset": table(septic, septic["ours"], septic["theirs"], tolerance=1),
        "sofa": table(hourly[["stay", "hr"]], hourly["drawn"], hourly["sofa_24hours"]),
        "state_sofa": table(states[["stay", "hr"]], states["sofa"], states["sofa_24hours"]),
        "vasopressor": table(steps[["stay", "hours"]], steps["vasopressor"], peak, tolerance=1e-3),
        "urine": table(steps[["stay", "hours"]], steps["urine"], passed, tolerance=1e-3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mimic_iv", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--show", choices=[*TARGETS, "state_sofa"], help="list its disagreements")
    arguments = parser.parse_args()
    tables = compare(arguments.mimic_iv, arguments.reference)
    for name, table in tables.items():
        print(f"{name:12} {table['agrees'].sum()} of {len(table)} agree", file=sys.stderr)
    if arguments.show:
        print(tables[arguments.show].query("not agrees").to_string(), file=sys.stderr)
    shares = {name: round(float(table["agrees"].mean()), 4) for name, table in tables.items()}
    ratio = min(shares[name] / target for name, target in TARGETS.items())
    print(json.dumps({"name": "cohort_agreement", "ratio": round(ratio, 3), **shares}))


if __name__ == "__main__":
    main()
