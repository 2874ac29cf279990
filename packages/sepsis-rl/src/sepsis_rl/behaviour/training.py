"""A short, quiet run of the fast loop, for the small networks that evaluation fits."""

import copy
import logging
import warnings
from collections.abc import Callable
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.plugins.environments import LightningEnvironment

from sepsis_data.batches import Whole
from sepsis_data.trajectories import Trajectories
from sepsis_rl.learner import Learner

PATIENCE = 2


def pace(rows: int) -> dict[str, Any]:
    """A learner's settings for epochs of about one pass over the rows, or less of a large log."""
    batch_size = 512 if rows > 60_000 else 256
    return {"batch_size": batch_size, "updates_per_epoch": min(max(rows // batch_size, 8), 200)}


def train(
    learner: Learner, stays: Trajectories, epochs: int, loss: Callable[[], float] | None = None
) -> None:
    """Fit on the CPU. With a held-out `loss`, stop when it rises, and keep the best weights."""
    losses: list[float] = []
    best = {}

    def watch(trainer: Trainer, _: Learner) -> None:
        if loss is not None:
            with torch.no_grad():
                losses.append(loss())
            if losses[-1] <= min(losses):
                best.update(copy.deepcopy(learner.state_dict()))
            trainer.should_stop = min(losses[-PATIENCE:]) > min(losses)

    logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), torch.enable_grad():
            Trainer(
                accelerator="cpu",
                devices=1,
                plugins=LightningEnvironment(),  # This is no rank of a cluster's job.
                max_epochs=epochs,
                barebones=True,
                callbacks=LambdaCallback(on_train_epoch_end=watch),
            ).fit(learner, Whole(stays))
    finally:
        logger.setLevel(level)
    learner.load_state_dict(best or learner.state_dict())
    learner.requires_grad_(False).eval()
