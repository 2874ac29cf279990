"""G-estimation of a structural nested mean model, which assumes no Markov state.

Robins 2004, "Optimal Structural Nested Models for Optimal Sequential Decisions". The blip is
v(H_t) psi . phi(H_t, a), with v = p (1 - p). docs/evaluation.md has the equations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.cross_fitted import table_of
from sepsis_eval.estimators.blips import Blips, Blocks
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.estimators.modifiers import Modifiers
from sepsis_eval.estimators.ridge import Moments, Solution, solve
from sepsis_eval.modified import Modified
from sepsis_rl.doses import DoseBasis
from sepsis_rl.nuisance import Predictions
from sepsis_rl.nuisance.history import chunks, sum_after, sum_before, sum_by_stay


class Chunk(NamedTuple):
    """n rows of whole stays, with all that their policies share.

    Attributes:
        rows: Their place in the log.
        scale: (n, 1) v.
        targets: (n, 2) Y* - p and Y - Y*.
        instruments: (n, G + S) the controls g, and the surprise c in each shared column.
        controls: G.
    """

    rows: slice
    blips: Blips
    scale: Tensor
    targets: Tensor
    instruments: Tensor
    controls: int

    def columns(self, policy: Tensor | Modified) -> tuple[Tensor, Tensor]:
        """c in the policy's own columns, and v times its departure d in all S + O of them.

        A table departs from b. A modified policy departs from the logged action, which needs no b.
        """
        policy, stays = policy[self.rows], self.blips.stays
        probabilities = table_of(policy).float()
        if isinstance(policy, Modified):
            weights = stays.one_hot(policy.instead_of(stays.actions)) - stays.one_hot(stays.actions)
        else:
            weights = self.blips.departure(probabilities)
        own, own_departure = self.blips.targeted(probabilities, weights.float())
        departure = self.blips.shared(weights.float()) + own_departure
        return _joined(own), _joined(departure).mul_(self.scale)

    def gains(self, policy: Tensor | Modified, psi: Tensor) -> Tensor:
        """(n, K) what the policy adds to survival, if the clinician's action was each of the K."""
        policy, blips = policy[self.rows], self.blips
        probabilities = table_of(policy).float()

        def total(weights: Tensor) -> Tensor:
            blocks = blips.shared(weights) + blips.targeted(probabilities, weights)[1]
            return (self.scale * (_joined(blocks) @ psi)).sum()

        # The basis is linear in the weights on the actions, so its gradient is each one's blip.
        effects = torch.func.grad(total)(torch.zeros_like(probabilities))
        if isinstance(policy, Modified):
            return effects.gather(1, policy.replacements.long()) - effects
        return (effects * probabilities).sum(1, keepdim=True) - effects


@dataclass(frozen=True, eq=False)
class NestedMeanModel:
    """Estimates differences from the clinicians on one log.

    Attributes:
        log: The judged stays. Only their outcomes enter the estimating equations.
        usual: Predictions for them, by models that did not see them.
        doses: The functions of the actions along which effects are smooth.
        left_out: The share of the stays that were left out for having no known action.
    """

    log: Trajectories
    usual: Predictions
    doses: DoseBasis
    left_out: float = 0.0

    def differences(self, policies: Sequence[Tensor | Modified]) -> list[Difference]:
        """One for each policy. The log is read twice, a chunk at a time."""
        stays, rows = len(self.log), len(self.log.actions)
        totals: list[Moments] = []
        for chunk in self._chunks():
            parts = list(_moments(chunk, policies))
            totals = list(map(_added, totals, parts)) if totals else parts
        # Which blocks there are is the same in every chunk and for every policy.
        shared = _priors(chunk.blips.shared(chunk.blips.surprise))
        own = _priors(chunk.blips.targeted(chunk.blips.behaviour, chunk.blips.surprise)[0])
        solutions = [solve(moments, shared, own, stays, rows) for moments in totals]
        sums: list[list[tuple[Tensor, ...]]] = [[] for _ in policies]
        for chunk in self._chunks():
            for policy, solution, found in zip(policies, solutions, sums, strict=True):
                found.append(_influence(chunk, policy, solution, stays))
        # Residuals are smaller than errors, by the outcomes that the controls have used up.
        inflation = (stays / max(stays - chunk.controls, 1)) ** 0.5
        return [
            replace(self._difference(solution, found, inflation), unrecorded=bounds)
            for solution, found, bounds in zip(
                solutions, sums, self._unrecorded(policies, solutions), strict=True
            )
        ]

    @property
    def is_incomplete(self) -> bool:
        """Whether any action is unknown, in the log or in stays that were left out of it."""
        return bool(self.left_out or (self.log.actions == UNKNOWN).any())

    def _unrecorded(
        self, policies: Sequence[Tensor | Modified], solutions: Sequence[Solution]
    ) -> list[tuple[float, float]]:
        """The gain if each unknown action was the best one, and if it was the worst.

        Stays that were left out are taken to be like the others, with every action unknown.
        """
        bounds = torch.zeros(len(policies), 2)
        for chunk in self._chunks() if self.is_incomplete else ():
            is_unknown = chunk.blips.stays.actions == UNKNOWN
            weights = (self.left_out + (1 - self.left_out) * is_unknown) / len(self.log)
            for ends, policy, solution in zip(bounds, policies, solutions, strict=True):
                gains = chunk.gains(policy, solution.coefficients[chunk.controls :])
                ends += weights @ torch.stack(gains.aminmax(dim=1), dim=1)
        lost = [self.left_out * solution.value for solution in solutions]
        return [
            (min(least - own, 0.0), max(most - own, 0.0))
            for (least, most), own in zip(bounds.tolist(), lost, strict=True)
        ]

    @cached_property
    def _modifiers(self) -> Modifiers:
        return Modifiers.fit(self.log, self.usual, self.doses)

    def _chunks(self) -> Iterator[Chunk]:
        modifiers, usual = self._modifiers, self.usual
        for rows, stays in chunks(self.log):
            summaries, features = modifiers.summaries[rows], modifiers.features(stays)
            blips = Blips(stays, usual.behaviour[rows], self.doses, summaries, features)
            scale, surrogate = modifiers.scale[rows, None], usual.surrogate[self.log.stay[rows]]
            targets = [surrogate - usual.prognosis[rows], stays.survived[stays.stay] - surrogate]
            ones = torch.ones_like(scale)
            history = torch.cat([ones, summaries, summaries * summaries[:, :1], features], dim=1)
            controls = torch.cat([ones, history * (scale / modifiers.mean_scale)], dim=1)
            instruments = torch.cat([controls, _joined(blips.shared(blips.surprise))], dim=1)
            yield Chunk(rows, blips, scale, torch.stack(targets, 1), instruments, controls.shape[1])

    def _difference(
        self, solution: Solution, sums: list[tuple[Tensor, ...]], inflation: float
    ) -> Difference:
        by_stay, leverage, squares, surprises, weighted = zip(*sums, strict=True)
        weights, residuals = torch.stack(squares).sum(0).sqrt()
        covariance = torch.stack(surprises).sum(0)
        ridge = 1e-3 * covariance.diag().mean().clamp(min=1e-6) * torch.eye(len(covariance))
        return Difference(
            value=solution.value,
            influence=inflation * (torch.cat(by_stay).double() - solution.value / len(self.log)),
            leverage=torch.cat(leverage).double(),
            allowance=solution.allowance,
            exposure=float((weights * residuals).norm()),
            action_weights=torch.linalg.solve(covariance + ridge, torch.stack(weighted).sum(0)),
        )


def _moments(chunk: Chunk, policies: Sequence[Tensor | Modified]) -> Iterator[Moments]:
    """One chunk's part of each policy's estimating equations.

    A sum over later rows is got from the other side: each row meets the instruments before it.
    """
    shared, controls, stays = chunk.instruments, chunk.controls, chunk.blips.stays
    earlier, effects = sum_before(shared, stays), shared[:, controls:] * chunk.scale
    regressors = torch.cat([shared[:, :controls], effects], dim=1)
    gram, later, targets = shared.T @ regressors, earlier.T @ effects, shared.T @ chunk.targets
    for policy in policies:
        own, departure = chunk.columns(policy)
        own_earlier, own_effects = sum_before(own, stays), own * chunk.scale
        own_gram = torch.cat([own.T @ regressors, own.T @ own_effects], dim=1)
        undone = -torch.cat([earlier.T @ departure, own_earlier.T @ departure])
        if not isinstance(policy, Modified):  # Whose departure starts from the logged action.
            own_later = torch.cat([own_earlier.T @ effects, own_earlier.T @ own_effects], dim=1)
            undone += _bordered(later, earlier.T @ own_effects, own_later)
        yield Moments(
            gram=_bordered(gram, shared.T @ own_effects, own_gram).double(),
            later=undone.double(),
            targets=torch.cat([targets, own.T @ chunk.targets]).double(),
            departures=departure.sum(0).double(),
            squares=chunk.targets.square().sum(0).double(),
            scale=chunk.scale.sum().double(),
        )


def _added(first: Moments, second: Moments) -> Moments:
    return Moments(*map(torch.add, first, second))


def _influence(
    chunk: Chunk, policy: Tensor | Modified, solution: Solution, stays: int
) -> tuple[Tensor, ...]:
    """Each stay's influence and leverage, and sums that say how a hidden confounder would act."""
    log, shared, controls = chunk.blips.stays, chunk.instruments, chunk.controls
    own, departure = chunk.columns(policy)
    baseline, psi = solution.coefficients.tensor_split([controls])
    surprises = torch.cat([shared[:, controls:], own], dim=1)
    taken, wanted = chunk.scale * (surprises @ psi), departure @ psi
    changed = wanted if isinstance(policy, Modified) else wanted - taken
    blipped_down = chunk.targets + sum_after(changed, log) - taken
    residuals = blipped_down - shared[:, :controls] @ baseline
    weights = shared[:, :controls] @ solution.weights[:controls]
    weights += surprises @ solution.weights[controls:]
    by_stay = sum_by_stay((weights * residuals + wanted / stays).sum(1), log)
    leverage = sum_by_stay(weights[:, 1], log)
    squares = torch.stack([weights, chunk.targets]).square().sum(1)
    shares = squares[1] / squares[1].sum().clamp(min=1e-12)
    surprise = chunk.blips.surprise
    return by_stay, leverage, squares, surprise.T @ surprise, surprise.T @ (weights @ shares)


def _joined(blocks: Blocks) -> Tensor:
    return torch.cat([columns for _, columns in blocks], dim=1)


def _priors(blocks: Blocks) -> np.ndarray:
    """(columns, 2) the prior SDs."""
    return np.array([prior for prior, columns in blocks for _ in columns.T])


def _bordered(corner: Tensor, right: Tensor, below: Tensor) -> Tensor:
    return torch.cat([torch.cat([corner, right], dim=1), below])
