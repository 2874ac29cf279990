"""What a stage's trainer settings mean on this machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import torch
from lightning import Trainer

HARDWARE = ("accelerator", "devices", "num_nodes", "strategy")


@dataclass(frozen=True)
class Hardware:
    """Where one training runs.

    Attributes:
        processes: Its DDP ranks, over all nodes.
        gpus: The CUDA devices that it may be given; none on any other accelerator.
        places: How many such trainings fit side by side.
    """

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
        return cls(trainer.num_devices * trainer.num_nodes, gpus, places)

    def settings_for(self, worker: int) -> dict[str, Any]:
        """The trainer settings that give this worker a GPU of its own."""
        return {"devices": [self.gpus[worker % len(self.gpus)]]} if self.gpus else {}
