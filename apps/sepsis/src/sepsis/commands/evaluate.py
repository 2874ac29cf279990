"""sepsis evaluate DATA --policy RUN|FILE [...] --out DIR"""

from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser

from sepsis.commands import DATA, IMPORTS
from sepsis_data.actions import Bins
from sepsis_data.files import require_vacant
from sepsis_data.sources import CohortOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", help=DATA)
    parser.add_argument(
        "--policy",
        action="extend",
        nargs="+",
        required=True,
        metavar="RUN|FILE",
        help="A run's folder, or a table of stay, step and p_0 ... p_{K-1}.",
    )
    parser.add_argument("--out", required=True, help="A new folder for the report.")
    parser.add_argument(
        "--bins",
        type=Bins | None,
        help="The dose edges behind a file's actions, as in '{fluid: [50, 180, 530]}'. By default "
        "those of a run among the policies, or else those that a default run would find.",
    )
    parser.add_argument(
        "--unseen",
        action="store_true",
        help="State that no policy learned from these patients, where only their ids say so or "
        "nothing can tell.",
    )
    parser.add_argument(
        "--analyses",
        type=list[str] | dict[str, Any],
        default={},
        help="Further questions, as '[usage, concordance]' or '{NAME: {SETTING: VALUE}}'.",
    )
    parser.add_argument("--imports", **IMPORTS)
    parser.add_class_arguments(CohortOptions)


def execute(
    data: str,
    policy: list[str],
    out: str,
    bins: Bins | None,
    unseen: bool,
    imports: list[str],
    analyses: list[str] | dict[str, Any],
    **options: Any,
) -> None:
    require_vacant(Path(out))
    from sepsis.policies.comparison import compare

    paths = [Path(each) for each in policy]
    asked = analyses if isinstance(analyses, dict) else dict.fromkeys(analyses, True)
    compare(data, CohortOptions(**options), paths, Path(out), bins, unseen, imports, asked)
    print(f"Report: {Path(out) / 'report.html'}")
