"""Tables as the JSON values of results.json."""

import json
from typing import Any

import pandas as pd


def records(table: pd.DataFrame, index: str) -> list[dict[str, Any]]:
    """A dict for each row, with its label under the name `index`, and null for NaN."""
    return json.loads(table.rename_axis(index).reset_index().to_json(orient="records"))
