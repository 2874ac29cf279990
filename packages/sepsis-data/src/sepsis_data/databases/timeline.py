"""From events to sepsis, and from sepsis to decisions: runs the queries in sql/ in their order."""

from pathlib import Path

import pandas as pd

from sepsis_data.databases.catalogue import EQUIVALENTS, INFUSED_DRUGS, store_mapping
from sepsis_data.databases.engine import Connection, create_table, queries, set_variables
from sepsis_data.databases.extract import find_infections
from sepsis_data.databases.mapping import Mapping
from sepsis_data.databases.options import DatabaseOptions
from sepsis_data.databases.states import store_features

# Hours before onset at which a window opens (None: when sepsis is recognised), and hours after
# onset (or that moment) at which it closes (None: never).
WINDOWS = {"default": (None, 72), "paper": (24, 48), "onset-to-discharge": (0, None)}
# Features that sql/measures.sql makes, and does not take from the events as they are.
DERIVED = {"ph", "pao2", "paco2", "base_excess", "ventilated", "weight"}


def find_sepsis(db: Connection, mapping: Mapping, events: Path) -> None:
    """Create `stays`, `measures`, `infusions`, the macro `sofa`, and `sepsis`."""
    store_mapping(db, mapping)
    db.read_parquet(str(events / "stays.parquet")).create("stays")
    find_infections(db, mapping, events)
    set_variables(
        db,
        plain_features=[n for n, c in mapping.concepts.items() if c.hold and n not in DERIVED],
        infused_drugs=INFUSED_DRUGS,
        rate_hold=_seconds(mapping.rate_hold_hours),
        unlabelled_gases_are_arterial=mapping.unlabelled_gases_are_arterial,
    )
    _run(db, "measures", "measures", "infusions")
    _run(db, "sofa", "monitored", "findings", "scores", "sepsis")


def lay_out_steps(db: Connection, mapping: Mapping, options: DatabaseOptions) -> pd.DataFrame:
    """Every septic stay's decisions, in order, with their `time`, SOFA, doses and volumes."""
    lead, span = WINDOWS[options.window]
    set_variables(
        db,
        step=_seconds(options.step_hours),
        lead=_seconds(lead),
        span=_seconds(options.window_hours or span),
        as_saline=options.fluid_factors == "saline",
    )
    factors = list(EQUIVALENTS[options.vasopressor_factors].items())
    create_table(db, "equivalents", "concept concept, factor DOUBLE", factors)
    store_features(db, mapping.concepts)
    _run(db, "steps", "grid", "flows", "charted")
    return db.execute(queries("sql/steps")["steps"]).df()


def _run(db: Connection, file: str, *names: str) -> None:
    for name in names:
        db.execute(queries(f"sql/{file}")[name])


def _seconds(hours: float | None) -> int | None:
    return None if hours is None else round(hours * 3600)
