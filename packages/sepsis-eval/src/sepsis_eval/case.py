"""One judged log, with all that its policies share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_eval.cross_fitted import CrossFitted, table_of
from sepsis_eval.diagnostics import self_check
from sepsis_eval.estimators.chain import Moves
from sepsis_eval.estimators.counts import CountModel
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.estimators.doses import DoseBasis
from sepsis_eval.estimators.nested_mean import NestedMeanModel
from sepsis_eval.headline import Headline, has_enough
from sepsis_eval.intervals import Estimate, survival
from sepsis_eval.overlap import RARE, UNSEEN, Overlap, predictability
from sepsis_eval.peeking import peeks_at
from sepsis_eval.weights import logged
from sepsis_rl.abstraction import Abstraction
from sepsis_rl.nuisance import Predictions, UsualCare
from sepsis_rl.nuisance.markov_states import likeliest_states

Judged = Tensor | CrossFitted


@dataclass(frozen=True, eq=False)
class Case:
    """The judged stays, and the models of usual care.

    Attributes:
        is_alone: Whether the models were fitted on these stays, and not on others.
        grid: The levels of each drug, slowest-changing first, if they are known.
    """

    log: Trajectories
    models: UsualCare
    is_alone: bool
    grid: Sequence[int] = ()

    @cached_property
    def usual(self) -> Predictions:
        """By models that did not see the stay, or by the stated probabilities of treatment."""
        predicted, known = self.models.predict(self.log, self.is_alone), self.log.behaviour
        return predicted if known is None else replace(predicted, behaviour=known)

    @property
    def states(self) -> Abstraction | None:
        """Those of the count model, if it applies. It cannot use stated probabilities."""
        return self.models.states if self.log.behaviour is None else None

    @cached_property
    def with_propensities(self) -> Trajectories:
        return replace(self.log, propensities=logged(self.usual.behaviour, self.log, 1.0))

    @cached_property
    def clinicians(self) -> Estimate:
        return survival(self.log.survived.double().numpy(), self.log.patients.numpy())

    @cached_property
    def self_check(self) -> dict[str, Any]:
        return self_check(self.usual.prognosis[self.log.first].double().numpy(), self.log)

    @cached_property
    def doses(self) -> DoseBasis:
        """A single decision needs no help from neighbouring doses, and borrows none."""
        is_single = len(self.log.actions) == len(self.log)
        return DoseBasis.fit(self.usual.behaviour, None if is_single else self.grid)

    @cached_property
    def predictability(self) -> float:
        return predictability(self.usual.behaviour, self.log)

    def headlines(self, policies: Sequence[Judged], stays: Tensor | None = None) -> list[Headline]:
        """Of each policy, on the whole log or on the stays with these indices."""
        log, usual, rows = self._part(stays)
        least = UNSEEN if self.states else RARE  # Counts allow for thin cells themselves.
        headlines = []
        for policy, estimated in zip(policies, self._differences(policies, stays), strict=True):
            table = table_of(policy)[rows]
            overlap = Overlap.measure(table, usual.behaviour, log, least)
            is_screened = stays is None and has_enough(log)  # The whole log shows hindsight best.
            peek = peeks_at(table, log, usual) if is_screened else None
            headline = Headline(log, estimated).guarded(overlap, self.predictability, peek)
            can_borrow = self.states or self.doses.grid
            noted = headline.with_like_doses if can_borrow else headline.without_like_doses
            headlines.append(noted(overlap))
        return headlines

    def _differences(self, policies: Sequence[Judged], stays: Tensor | None) -> list[Difference]:
        fixed = [policy for policy in policies if isinstance(policy, Tensor)]
        found = iter(self._of_tables(fixed, stays) if fixed else [])
        return [
            self._fold_by_fold(policy, stays) if isinstance(policy, CrossFitted) else next(found)
            for policy in policies
        ]

    def _fold_by_fold(self, policy: CrossFitted, stays: Tensor | None) -> Difference:
        """No fold's estimate may rest on the outcomes that its policy learned from."""
        stays = torch.arange(len(self.log)) if stays is None else stays
        folds = policy.folds[stays]
        places = [(folds == fold).nonzero()[:, 0] for fold in folds.unique()]
        parts = [self._of_tables([policy.probabilities], stays[place])[0] for place in places]
        joined = Difference.joined(parts, places)
        return replace(joined, influence=joined.influence * policy.inflation(self.usual.behaviour))

    def _of_tables(self, tables: Sequence[Tensor], stays: Tensor | None) -> list[Difference]:
        log, usual, rows = self._part(stays)
        tables = [table[rows] for table in tables]
        if self.states is None:
            return NestedMeanModel(log, usual, self.doses).differences(tables)
        noise = float(self.states.clusters.variance.mean())
        return CountModel(Moves(log, self._labels[rows].numpy()), noise).differences(tables)

    def _part(self, stays: Tensor | None) -> tuple[Trajectories, Predictions, Tensor | slice]:
        if stays is None:
            return self.log, self.usual, slice(None)
        rows = self.log.rows(stays)
        return self.log.select(stays), self.usual.select(rows, stays), rows

    @cached_property
    def _labels(self) -> Tensor:
        assert self.states is not None
        return likeliest_states(self.states, self.log)
