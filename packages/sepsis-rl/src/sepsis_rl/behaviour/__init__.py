"""Models of the clinicians' policy, b(a | s), calibrated and chosen on held-out stays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sepsis_data.errors import InputError
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.behaviour.calibration import Calibration
from sepsis_rl.behaviour.inputs import at_most, hold_out
from sepsis_rl.behaviour.models import MODELS, Model, log_likelihood

HELD_OUT = 0.12
TRAINING_ROWS = 150_000
CHECKING_ROWS = 8_000


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The model under which the clinicians' held-out actions are likeliest. It is never saved.

    Attributes:
        models: Each kind that was fitted, by name.
        calibrations: Of each.
        log_likelihoods: The mean ln b(a | s) of each on held-out stays, after calibration.
    """

    models: dict[str, Model]
    calibrations: dict[str, Calibration]
    log_likelihoods: dict[str, float]

    @classmethod
    def fit(cls, log: Trajectories, seed: int = 0, kinds: Sequence[str] = tuple(MODELS)) -> Self:
        """`kinds` are any of "states", "network", "neighbours" and "forest"."""
        if unknown := [kind for kind in kinds if kind not in MODELS]:
            raise InputError(f"No behaviour model is called {unknown[0]!r}: {', '.join(MODELS)}.")
        training, held_out = split(log, seed)
        counts = training.actions[training.actions != UNKNOWN].bincount(minlength=log.n_actions) + 1
        models, calibrations, scores = {}, {}, {}
        for kind in kinds:
            models[kind] = MODELS[kind](training, held_out, seed)
            raw = models[kind](held_out)
            calibrations[kind] = Calibration.fit(raw, held_out.actions, counts / counts.sum())
            scores[kind] = log_likelihood(calibrations[kind](raw), held_out.actions)
        return cls(models, calibrations, scores)

    @property
    def chosen(self) -> str:
        return max(self.log_likelihoods, key=self.log_likelihoods.__getitem__)

    def __call__(self, log: Trajectories) -> Tensor:
        """(N, K) probabilities, none of them 0, from what was known at each decision."""
        return self.calibrations[self.chosen](self.models[self.chosen](log))

    def cross_fitted(self, log: Trajectories, seed: int = 0) -> Tensor:
        """(N, K) for each half of the log, by a model of the chosen kind fitted on the other."""
        usable = with_decisions(log)
        halves = [usable[each] for each in hold_out(log.select(usable), 0.5, seed)]
        table = self(log)
        for fitted, scored in (halves, halves[::-1]):
            model = self.fit(log.select(fitted), seed, [self.chosen])
            table[log.rows(scored)] = model(log.select(scored))
        return table


def with_decisions(log: Trajectories) -> Tensor:
    """Indices of the stays in which some action is known."""
    return torch.unique(log.stay[log.actions != UNKNOWN])


def split(log: Trajectories, seed: int) -> tuple[Trajectories, Trajectories]:
    """The stays that models learn from, and those that they are checked on."""
    if not len(stays := with_decisions(log)):
        raise InputError("No step of these stays has a recorded action.")
    training, held_out = (log.select(stays[i]) for i in hold_out(log.select(stays), HELD_OUT, seed))
    return at_most(training, TRAINING_ROWS, seed), at_most(held_out, CHECKING_ROWS, seed)
