"""What a stage's trainer settings mean on this machine."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import torch
from lightning import Trainer

from sepsis_data.errors import InputError

HARDWARE = ("accelerator", "devices", "num_nodes", "strategy")


@dataclass(frozen=True)
class Hardware:
    """Where one training runs.

    Attributes:
        nodes: The machines that it spans.
        processes: Its DDP ranks, over all nodes.
        gpus: The CUDA devices that it may be given; none on any other accelerator.
        places: How many such trainings fit side by side.
    """

    nodes: int
    processes: int
    gpus: tuple[int, ...]
    places: int

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        plain = {k: v for k, v in settings.items() if k in HARDWARE and not isinstance(v, dict)}
        trainer = Trainer(**plain, logger=False)
        kind, is_free = trainer.strategy.root_device.type, settings.get("devices") == 1
        gpus = tuple(range(torch.cuda.device_count())) if kind == "cuda" and is_free else ()
        places = torch.get_num_threads() if kind == "cpu" else max(1, len(gpus))
        if trainer.num_nodes > 1 and "SLURM_JOB_ID" not in os.environ:
            raise InputError(
                "num_nodes above 1 needs a SLURM job, in which to start the other nodes. "
                "Elsewhere, start `sepsis fit` on each node."
            )
        return cls(trainer.num_nodes, trainer.num_devices * trainer.num_nodes, gpus, places)

    @property
    def launcher(self) -> list[str]:
        """The command that starts Python. Under SLURM, Lightning leaves the ranks to `srun`."""
        if "SLURM_JOB_ID" not in os.environ:
            return [sys.executable]
        tasks = [f"--ntasks={self.processes}", f"--ntasks-per-node={self.processes // self.nodes}"]
        return ["srun", f"--nodes={self.nodes}", *tasks, "--kill-on-bad-exit", sys.executable]

    def settings_for(self, worker: int) -> dict[str, Any]:
        """The trainer settings that give this worker a GPU of its own."""
        return {"devices": [self.gpus[worker % len(self.gpus)]]} if self.gpus else {}
