"""Lightning DataModules: training, validation and test stays from any data."""

from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Self

from lightning import LightningDataModule

from sepsis_data.batches import Batches, Whole
from sepsis_data.checkpoints import load_tensors, save_tensors
from sepsis_data.errors import InputError
from sepsis_data.split import PARTS
from sepsis_data.trajectories import Trajectories

FORMAT = 1


class TrajectoryData(LightningDataModule):
    """Training, validation and test stays that are already tensors.

    Args:
        path: A file that `save_parts` wrote.
        batch_size: Stays in a training batch, over all ranks. With None, an epoch is one batch
            of all training stays on every rank, for learners that draw their own minibatches.
        seed: Of the shuffle.
        scored: The part that `validate` and validation during training run on.
    """

    SCORING_BATCH = 1024

    def __init__(
        self,
        path: str | None = None,
        batch_size: int | None = 128,
        seed: int = 0,
        scored: str = "validation",
    ) -> None:
        super().__init__()
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}.")
        if scored not in PARTS:
            raise InputError(f"scored must be one of {', '.join(PARTS)}, not {scored!r}.")
        self.path, self.batch_size, self.seed, self.scored = path, batch_size, seed, scored

    @classmethod
    def of(
        cls, parts: dict[str, Trajectories], batch_size: int | None = 128, seed: int = 0
    ) -> Self:
        """From trajectories in memory, keyed "train", "validation" and "test"."""
        data = cls(batch_size=batch_size, seed=seed)
        data.parts = parts
        return data

    @cached_property
    def parts(self) -> dict[str, Trajectories]:
        if self.path is None:
            raise InputError("data.path is not set.")
        return load_parts(Path(self.path))

    @property
    def n_features(self) -> int:
        return self.parts["train"].observations.shape[1]

    @property
    def n_static(self) -> int:
        return self.parts["train"].static.shape[1]

    @property
    def n_actions(self) -> int:
        return self.parts["train"].n_actions

    def train_dataloader(self) -> Batches | Whole:
        if self.batch_size is None:
            device = self.trainer.strategy.root_device if self.trainer else "cpu"
            return Whole(self.parts["train"].to(device))
        return Batches(self.parts["train"], self.batch_size, self.seed)

    def val_dataloader(self) -> Batches:
        return Batches(self.parts[self.scored], self.SCORING_BATCH)

    def test_dataloader(self) -> Batches:
        return Batches(self.parts["test"], self.SCORING_BATCH)

    def predict_dataloader(self) -> Batches:
        return self.test_dataloader()


def save_parts(parts: dict[str, Trajectories], path: Path) -> None:
    content = {
        name: {each.name: getattr(part, each.name) for each in fields(part)}
        for name, part in parts.items()
    }
    save_tensors(path, {"format": FORMAT, "parts": content})


def load_parts(path: Path) -> dict[str, Trajectories]:
    content = load_tensors(path, FORMAT)["parts"]
    return {name: Trajectories(**part) for name, part in content.items()}
