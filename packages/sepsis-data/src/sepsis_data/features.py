"""Which of a cohort's features a policy sees."""

from typing import Literal

from sepsis_data.cohort import Columns
from sepsis_data.console import console

Features = Literal["all", "paper"] | list[str]

# From "Exploring a Graph-based Approach to Offline Reinforcement Learning for Sepsis Treatment".
PAPER_STATIC = ["gender", "age", "readmission", "ventilated"]
PAPER_DYNAMIC = [
    "heart_rate", "sbp", "map", "dbp", "resp_rate", "temperature", "fio2", "potassium", "sodium",
    "chloride", "glucose", "magnesium", "calcium", "hemoglobin", "wbc", "platelets", "ptt", "pt",
    "ph", "pao2", "paco2", "base_excess", "bicarbonate", "lactate", "pao2_fio2", "spo2", "bun",
    "creatinine", "ast", "alt", "bilirubin_total", "inr", "gcs_total", "weight",
]  # fmt: skip


def choose_features(features: Features, columns: Columns) -> tuple[list[str], list[str]]:
    """The dynamic and the static features."""
    if isinstance(features, list):
        static = [name for name in features if name in [*columns.static, *columns.groups]]
        return [name for name in features if name not in static], static
    if features == "paper":
        available = [*columns.dynamic, *columns.static]
        missing = [name for name in [*PAPER_DYNAMIC, *PAPER_STATIC] if name not in available]
        if not missing:
            return PAPER_DYNAMIC, PAPER_STATIC
        console.print(f"The data lacks {len(missing)} of the paper's 38 features; using its own.")
    return columns.dynamic, columns.static
