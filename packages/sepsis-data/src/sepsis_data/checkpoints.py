"""Tensor files and checkpoints that carry a format version and cannot run code."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from lightning import LightningModule

from sepsis_data.errors import InputError
from sepsis_data.files import atomic, require_format

FORMAT = 1


class VersionedModule(LightningModule):
    """A module whose checkpoints say which format they have."""

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["format"] = FORMAT

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        require_format(checkpoint, FORMAT, "The checkpoint")


def save_tensors(path: Path, content: dict[str, Any]) -> None:
    with atomic(path) as draft:
        torch.save(content, draft)


def load_tensors(path: Path, newest_format: int = FORMAT) -> dict[str, Any]:
    """Read tensors and plain values onto the CPU, wherever they were made."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, LookupError, RuntimeError, UnpicklingError) as error:
        raise InputError(f"{path} is missing, damaged or holds more than tensors.") from error
    require_format(content, newest_format, path)
    return content
