"""sepsis risk RUN DATA --out FILE"""

from pathlib import Path

from jsonargparse import ArgumentParser

from sepsis import load_risk_model
from sepsis.advice_files import _inert
from sepsis.risk import OUTPUTS
from sepsis_data.errors import InputError
from sepsis_data.files import atomic
from sepsis_data.tables import read_frame

NAMES = {
    "patient": "The column of patient ids",
    "stay": "The column of stay ids",
    "time": "The column of times",
    "feature": "Among triplets, the column that names the feature",
    "value": "Among triplets, the column of values",
    "date_format": "How timestamps are written",
    "sheet": "A workbook's sheet",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A finished run of the recipe triplet-gcn.")
    parser.add_argument("data", help="A table, triplets, PhysioNet 2019 files or a cohort.")
    parser.add_argument("--out", required=True, help="A .csv or .parquet file.")
    for name, meaning in NAMES.items():
        parser.add_argument(f"--{name}", help=f"{meaning}, if not as in the run's data.")


def execute(run: str, data: str, out: str, **options: str | None) -> None:
    _require_replaceable(path := Path(out))
    model = load_risk_model(run)
    risks = model.predict(data, **{name: value for name, value in options.items() if value})
    with atomic(path) as draft:
        if path.suffix.lower() == ".parquet":
            risks.to_parquet(draft, index=False)
        else:
            key = risks.columns[0]
            risks.assign(**{key: _inert(risks[key])}).to_csv(draft, index=False)
    print(f"Risk of '{model.schema.label}' for {len(risks):,} stays: {out}")
    if model.schema.moment == "onset":
        print("Controls were sampled, so these risks hold for that sample and not for a ward.")


def _require_replaceable(path: Path) -> None:
    """Earlier risks may be overwritten. Anything else, such as the input, may not."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, and {path} does not.")
    if path.exists() and (path.is_dir() or list(read_frame(path))[1:] != OUTPUTS):
        raise InputError(f"{path} already exists and is left as it is. Choose another file.")
