"""How many rows of each concept were kept, and a word when a mapping finds nothing."""

from typing import Any

import pandas as pd

from sepsis_data.console import console
from sepsis_data.databases.engine import Connection
from sepsis_data.databases.mapping import Mapping
from sepsis_data.databases.sieve import SIGNS_OF_USE
from sepsis_data.errors import InputError

COUNTS = ["kept", "out_of_range", "unknown_unit"]
# Without these a cohort is built all the same, but is surely wrong.
ESSENTIAL = ("fluid", "urine", "map")


def count_rows(db: Connection, mapping: Mapping, overrides: Any) -> list[dict[str, Any]]:
    """A record for each concept. Items from the user's `overrides` must match some row."""
    by_item = db.table("counts").df().set_index("item")
    items = pd.DataFrame([{"table": i.table, "concept": i.concept} for i in mapping.items])
    items = items.join(by_item.reindex(items.index, fill_value=0))
    matched = items.groupby(["table", "concept"])[COUNTS].sum().sum(axis=1)
    for table, by_concept in (overrides or {}).get("items", {}).items():
        for concept, entries in by_concept.items():
            if entries and not matched[table, concept]:
                raise InputError(
                    f"The mapping's items for {concept}, {entries}, match nothing in {table} "
                    "for any stay with a suspected infection."
                )
    counts = items.groupby("concept")[COUNTS].sum()
    counts = counts.loc[[name for name in mapping.concepts if name in counts.index]]
    counts = counts.drop(list(SIGNS_OF_USE), errors="ignore")
    unused = [name for name in ESSENTIAL if not counts["kept"].get(name)]
    if unused and counts["kept"].get("heart_rate"):
        console.print(f"No usable row of {mapping.title} matched {', '.join(unused)}.")
    return counts.reset_index().to_dict("records")
