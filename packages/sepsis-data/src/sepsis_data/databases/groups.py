"""Groups of patients for audits: by who they are, and by their diagnosis codes."""

import numpy as np
import pandas as pd

from sepsis_data.databases.engine import Connection, create_table, queries
from sepsis_data.databases.mapping import read_data

# The milder form does not count beside the graver one.
SUPERSEDED = {
    "elixhauser_hypertension_uncomplicated": "elixhauser_hypertension_complicated",
    "elixhauser_diabetes_uncomplicated": "elixhauser_diabetes_complicated",
    "elixhauser_solid_tumor": "elixhauser_metastatic_cancer",
}
# AmsterdamUMCdb's bands of age lie within these.
AGES = {"under 40": 0, "40 to 59": 40, "60 to 79": 60, "80 or over": 80}
# The first pattern that fits counts. Any other wording is "other".
ETHNICITIES = {
    "unknown": r"unknown|unable|declined|not specified|^\s*$",
    "hispanic": r"hispanic|latino|south american",
    "black": r"black|african",
    "white": r"white|caucasian|portuguese",
    "asian": r"asian",
}


def demographic_groups(stays: pd.DataFrame) -> pd.DataFrame:
    """`sex`, `age_group` and `ethnicity` as labels; null where unknown."""
    ages = pd.cut(stays["age"], [*AGES.values(), np.inf], right=False, labels=list(AGES))
    groups = {"sex": stays["gender"].map({0: "male", 1: "female"}), "age_group": ages}
    if stays["ethnicity"].notna().any():
        groups["ethnicity"] = harmonised(stays["ethnicity"].astype("str"))
    return pd.DataFrame(groups).astype("str")


def harmonised(ethnicity: pd.Series) -> pd.Series:
    fits = [ethnicity.fillna("").str.contains(each, case=False) for each in ETHNICITIES.values()]
    labels = pd.Series(np.select(fits, list(ETHNICITIES), "other"), ethnicity.index)
    return labels.mask(labels == "unknown")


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
