"""Everything that is fitted before any policy is seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from sepsis_data.console import progress
from sepsis_data.trajectories import Trajectories
from sepsis_eval.model_based.moves import Moves
from sepsis_eval.model_based.readings import usual_care
from sepsis_eval.prognosis import Prognosis
from sepsis_rl.abstraction import Abstraction
from sepsis_rl.behaviour import Behaviour, split


@dataclass(frozen=True, eq=False)
class Models:
    """The clinicians' policy, a state abstraction and a prognosis, all fitted on `log`.

    Attributes:
        training: The stays of the log that they learned from.
        held_out: Those that they were checked on.
    """

    log: Trajectories
    training: Trajectories
    held_out: Trajectories
    behaviour: Behaviour
    abstraction: Abstraction
    prognosis: Prognosis

    @classmethod
    def fit(cls, log: Trajectories, seed: int) -> Self:
        with progress() as bars:
            task = bars.add_task("Modelling the clinicians", total=None)
            behaviour = Behaviour.fit(log, seed)
            bars.update(task, description="Modelling survival")
            (training, held_out), states = split(log, seed), behaviour.models["states"]
            abstraction = cast(Abstraction, states)
            prognosis = Prognosis.fit(training, held_out, abstraction, seed)
        return cls(log, training, held_out, behaviour, abstraction, prognosis)

    def moves(self, log: Trajectories) -> Moves:
        beliefs = self.abstraction.beliefs(log)
        values = self.prognosis(log, beliefs, hindsight=True)
        return Moves.of(log, beliefs.likeliest(beliefs.hindsight), values, len(self.abstraction))

    @cached_property
    def own_moves(self) -> Moves:
        return self.moves(self.log)

    @cached_property
    def ambiguity(self) -> float:
        """The mean probability that a held-out step is not in its likeliest state."""
        return float(1 - self.abstraction.beliefs(self.held_out).hindsight.max(1).mean())

    @property
    def shortfall(self) -> float:
        """By how many nats a step the best model of the clinicians beats the states."""
        scores = self.behaviour.log_likelihoods
        return max(scores.values()) - scores["states"]

    def predicted_survival(self, log: Trajectories) -> np.ndarray:
        """(B,) under usual care, from each stay's first observation alone."""
        beliefs, first = self.abstraction.beliefs(log), log.first.numpy()
        gains = beliefs.matrix(beliefs.before)[first] @ self._usual_gains
        return (self.prognosis(log, beliefs)[first] + gains).clip(0, 1)

    @cached_property
    def _usual_gains(self) -> np.ndarray:
        return usual_care(self.moves(self.training))
