"""Calibration of action probabilities on held-out stays, and the bins that show it."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN

POWERS = (1.0, 0.9, 1.1, 0.8, 1.25, 0.65, 1.5, 0.5, 2.0)
BLENDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9)
BIN_EDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A temperature, then a blend with how often each action is taken, so that none is 0.

    Attributes:
        power: One over the temperature.
        blend: The weight of the frequencies.
        frequencies: (K,)
    """

    power: float
    blend: float
    frequencies: Tensor

    @classmethod
    def fit(cls, probabilities: Tensor, actions: Tensor, frequencies: Tensor) -> Self:
        """The pair on a grid that makes (N,) actions likeliest, given (N, K) probabilities."""
        known = actions != UNKNOWN
        table, actions, blends = probabilities[known], actions[known], torch.tensor(BLENDS)[:, None]
        taken = torch.stack([_tempered(table, p).gather(1, actions[:, None]).T for p in POWERS])
        blended = (1 - blends) * taken + blends * frequencies[actions]
        # One pseudo-step that the model got wholly wrong keeps a short log from looking certain.
        power, blend = divmod(int((blended.log().sum(2) + blends.T.log()).argmax()), len(BLENDS))
        return cls(POWERS[power], BLENDS[blend], frequencies)

    def __call__(self, probabilities: Tensor) -> Tensor:
        return _tempered(probabilities, self.power).lerp(self.frequencies, self.blend)


def calibration_bins(probabilities: Tensor, actions: Tensor) -> list[dict[str, float]]:
    """For each range of probability: its mean, how often such actions were taken, and a count."""
    known = actions != UNKNOWN
    table = probabilities[known]
    bins, size = torch.bucketize(table, torch.tensor(BIN_EDGES)), len(BIN_EDGES) + 1
    counts = bins.flatten().bincount(minlength=size)
    predicted = bins.flatten().bincount(table.flatten().double(), size)
    taken = bins.gather(1, actions[known, None]).flatten().bincount(minlength=size)
    return [
        {"predicted": total / count, "observed": hits / count, "count": count}
        for total, hits, count in zip(
            predicted.tolist(), taken.tolist(), counts.tolist(), strict=True
        )
        if count
    ]


def _tempered(probabilities: Tensor, power: float) -> Tensor:
    return torch.nn.functional.normalize(probabilities**power, p=1)
