"""A config names classes to import. One that lies in a run's folder may be a stranger's."""

from collections.abc import Iterable
from pathlib import Path

from jsonargparse import set_parsing_settings

TRUST = "--trust"
TRUST_HELP = "Let a recipe or config in a run's folder name code from outside sepsis."
HARMLESS = [
    "sepsis.callbacks",
    *(f"sepsis_{name}" for name in ("data", "graphs", "encoders", "rl", "eval")),
    "lightning.pytorch.callbacks.EarlyStopping",
    "lightning.pytorch.callbacks.early_stopping",
    "lightning.pytorch.loggers.TensorBoardLogger",
    "lightning.pytorch.loggers.tensorboard",
]


def distrust_runs(configs: Iterable[Path]) -> None:
    """If any of these is part of a run, let no config import more than `HARMLESS` from now on."""
    folders = (folder for path in configs for folder in path.resolve().parents)
    if any((folder / "run.json").is_file() for folder in folders):
        set_parsing_settings(import_path_denylist=["*"], import_path_allowlist=HARMLESS)
