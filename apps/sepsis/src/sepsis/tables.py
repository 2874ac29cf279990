"""Tables on their way out: into results.json, and into files that a spreadsheet may open."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from sepsis_data.errors import InputError
from sepsis_data.files import atomic
from sepsis_data.tables import read_frame


def records(rows: Any, index: str | None = None) -> list[dict[str, Any]]:
    """A dict for each row, with null for NaN. `index` is the name to keep its label under."""
    table = pd.DataFrame(rows)
    table = table.rename_axis(index).reset_index() if index else table
    return json.loads(table.to_json(orient="records"))


def require_replaceable(path: Path, is_earlier: Callable[[list[str]], bool]) -> None:
    """Earlier output, known by its columns, may be overwritten. Anything else may not."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, and {path} does not.")
    if path.exists() and (path.is_dir() or not is_earlier(list(read_frame(path)))):
        raise InputError(f"{path} already exists and is left as it is. Choose another file.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the file's name. The first column holds ids."""
    with atomic(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            ids, names = table.columns[0], inert(pd.Series(table.columns))
            table = table.assign(**{ids: inert(table[ids])}).set_axis(names, axis=1)
            csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), draft)


def inert(values: pd.Series) -> pd.Series:
    """A spreadsheet would run an id such as =1+1. A leading apostrophe keeps it text."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    return values.astype(str).str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
