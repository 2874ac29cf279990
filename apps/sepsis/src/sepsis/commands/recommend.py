"""sepsis recommend RUN DATA --out FILE"""

from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser

from sepsis import load_policy
from sepsis.commands import DATA, IMPORTS
from sepsis.tables import require_replaceable, write_table
from sepsis_data.sources import CohortOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A finished run's folder.")
    parser.add_argument("data", help=f"{DATA} It is read as the run's own data was.")
    parser.add_argument("--out", required=True, help="A .csv or .parquet file.")
    parser.add_argument("--name", help="One of the run's policies; by default its choice.")
    parser.add_argument("--imports", **IMPORTS)
    parser.add_class_arguments(CohortOptions)


def execute(
    run: str, data: str, out: str, name: str | None, imports: list[str], **options: Any
) -> None:
    require_replaceable(Path(out), lambda columns: columns[:3] == ["stay", "step", "p_0"])
    policy = load_policy(run, name, imports)
    advice = policy.recommend(policy.read(data, CohortOptions(**options), for_advice=True))
    write_table(advice, Path(out))
    print(f"Advice for {len(advice):,} steps: {out}")
