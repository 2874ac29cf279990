"""Groups of patients by their diagnosis codes, which are mostly written at discharge."""

import pandas as pd

from sepsis_data.databases.engine import Connection, create_table, queries
from sepsis_data.databases.mapping import read_data

# The milder form does not count beside the graver one.
SUPERSEDED = {
    "elixhauser_hypertension_uncomplicated": "elixhauser_hypertension_complicated",
    "elixhauser_diabetes_uncomplicated": "elixhauser_diabetes_complicated",
    "elixhauser_solid_tumor": "elixhauser_metastatic_cancer",
}


def diagnosis_groups(db: Connection, stays: pd.DataFrame) -> pd.DataFrame:
    """The Elixhauser count, its flags and pregnancy for `stays`; null for a stay with no codes."""
    groups = read_data("diagnoses")
    prefixes = [
        (group, f"{version} {prefix}")
        for group, by_version in groups.items()
        for version, listed in by_version.items()
        for prefix in listed.split()
    ]
    create_table(db, "prefixes", '"group" VARCHAR, prefix VARCHAR', prefixes)
    found = db.execute(queries("sql/stays")["diagnoses"]).df()
    members = found.groupby("group")["stay"]
    flags = pd.DataFrame(False, index=stays.index, columns=list(groups))
    for group, listed in members:
        flags[group] = stays["stay"].isin(listed)
    for milder, graver in SUPERSEDED.items():
        flags[milder] &= ~flags[graver]
    flags["pregnancy"] &= stays["gender"] == 1
    flags.insert(0, "elixhauser", flags.drop(columns="pregnancy").sum(axis=1))
    return flags.astype(float).where(stays["stay"].isin(found["stay"]), axis=0)
