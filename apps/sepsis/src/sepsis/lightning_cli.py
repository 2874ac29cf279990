"""`sepsis fit`, `validate`, `test` and `predict`: LightningCLI for any one module."""

import logging
import warnings
from pathlib import Path
from typing import Any

from lightning import LightningDataModule
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from sepsis.callbacks import WritePredictions
from sepsis.config_files import find_config
from sepsis_data.checkpoints import VersionedModule
from sepsis_data.errors import InputError

SIZES = ("n_features", "n_static", "n_actions")
DEFAULT_DATA = {"class_path": "sepsis_data.datamodules.CohortData"}


class CLI(LightningCLI):
    def __init__(self, args: Any, run: bool = True) -> None:
        super().__init__(
            VersionedModule,
            subclass_mode_model=True,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,  # It would store the names of code to import.
            save_config_kwargs={"overwrite": True, "multifile": False},
            parser_kwargs={"prog": "sepsis", "exit_on_error": False},
            args=args,
            run=run,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.set_defaults(data=DEFAULT_DATA)
        for size in SIZES:
            parser.link_arguments(f"data.{size}", f"model.init_args.{size}", apply_on="instantiate")
        parser.add_argument("--predictions", help="The Parquet file that `predict` writes.")

    def _parse_ckpt_path(self) -> None:
        """Lightning would let a checkpoint pick classes, and silently overrule the command line."""

    def before_predict(self) -> None:
        if (path := self.config.predict.predictions) is None:
            raise InputError("predict needs --predictions, the Parquet file to write.")
        writer = WritePredictions(Path(path), self.datamodule.test_rows)
        self.trainer.callbacks.append(writer)  # type: ignore[attr-defined]


def add_data_argument(parser: LightningArgumentParser, instantiate: bool = True) -> None:
    """A `data` section as `CLI` reads it: the settings of CohortData, or any other DataModule."""
    parser.add_subclass_arguments(
        LightningDataModule, "data", default=DEFAULT_DATA, instantiate=instantiate
    )


def run(args: list[str]) -> None:
    """Like LightningCLI, and `--config` also finds the built-in configs, as encoders/sage.yaml."""
    silence_advice()
    is_config = [False, *(each in ("-c", "--config") for each in args)]
    CLI(
        [
            str(find_config(a, Path())) if flag else a
            for a, flag in zip(args, is_config, strict=False)
        ]
    )


def silence_advice() -> None:
    """Lightning's notes on hardware, workers and its own products would bury our messages."""
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.simplefilter("ignore", PossibleUserWarning)
    warnings.filterwarnings("ignore", "LightningCLI's args parameter")
    warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")
