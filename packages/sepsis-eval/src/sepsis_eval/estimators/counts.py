"""The count model: a Markov chain on learned states, for logs that bear such states out.

With a free value for each state and action, the plug-in estimate equals the doubly robust one
with marginalised weights: Kallus and Uehara 2020, "Double Reinforcement Learning for Efficient
Off-Policy Evaluation in Markov Decision Processes".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN
from sepsis_eval.estimators.chain import Chain, Moves
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.modified import Modified

PSEUDO_COUNT = 0.5
INFORMATIVE = 1.5  # A check that is noisier than this many standard errors says nothing.


class Plan(NamedTuple):
    """What a policy makes of N moves.

    Attributes:
        table: (N, K) its probabilities; 0 where the logged action is unknown.
        counted: (N,) the probability that rests on each move because the policy picks its action.
        counts: (N,) the effective count of the move's cell, for that.
        kept: (N,) that which rests on it because a modified policy lets the clinician's stand.
        given: (N,) a modified policy's action in place of the logged one; None for a table.
    """

    table: np.ndarray
    counted: np.ndarray
    counts: np.ndarray
    kept: np.ndarray | float = 0.0
    given: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class CountModel:
    """Estimates differences from the clinicians on one log.

    Attributes:
        moves: The judged stays. Only their outcomes are counted.
        noise: The share of the features' variance that the states leave unexplained.
    """

    moves: Moves
    noise: float

    def differences(self, policies: Sequence[Tensor | Modified]) -> list[Difference]:
        """One for each policy."""
        return [self._difference(self._plan(policy)) for policy in policies]

    def _plan(self, policy: Tensor | Modified) -> Plan:
        moves, actions = self.moves, self.moves.log.actions
        if isinstance(policy, Tensor):
            table = self._where_known(policy)
            return Plan(table, *self._counted(table, moves.source_means(table)))
        given, usual = policy.instead_of(actions), torch.from_numpy(self._clinicians)
        is_changed = (given != actions).numpy()
        moved = moves.log.one_hot(given).float().numpy() * is_changed[:, None]
        movable = usual * (policy.replacements != torch.arange(moves.log.n_actions))
        counted, counts = self._counted(policy.pushed(movable).numpy(), moves.source_means(moved))
        table, kept = self._where_known(policy.pushed(usual)), moves.even * ~is_changed
        return Plan(table, counted * self._taken.any(1), counts, kept, given.numpy())

    def _difference(self, plan: Plan) -> Difference:
        moves, log, usual = self.moves, self.moves.log, self._usual
        policy, counts, weights = plan.table, plan.counts, plan.counted + plan.kept
        means = moves.source_means(policy)
        uncounted = moves.even * (1 - moves.in_source(weights)).clip(min=1e-9)
        weights += uncounted
        chain = moves.chain(weights)
        residuals, borrowed = moves.centred(chain.returns), float(chain.visits @ uncounted)

        # Good and Turing: what was never seen in a state fares like what was seen once,
        # as far as that stands out from its noise.
        once = chain.visits * uncounted / moves.even * (1 - moves.even) * (moves.in_cell(None) == 1)
        once *= borrowed / max(float(once @ (1 - moves.even)), 1e-12)
        correction, noise = once @ residuals, np.linalg.norm(once * residuals)
        once *= correction**2 / (correction**2 + noise**2 + 1e-24)
        starts = chain.starts - usual.starts
        value = float(starts.mean() + once @ residuals)

        # A thin cell would fit its own noise, so its residuals are from its state's mean.
        trust = ((counts - 1) / (counts + 2)).clip(min=0)
        fitted = trust * moves.in_cell(weights * residuals) / moves.in_cell(weights)
        fitted += (1 - trust) * moves.in_source(weights * residuals)
        leverage = chain.visits * weights + moves.centred(once)
        terms = (leverage - chain.visits * plan.kept) * (residuals - fitted)
        if plan.given is not None:  # The clinicians' choices are then part of what is estimated.
            followed = np.where(plan.kept, residuals, moves.in_cell_of(plan.given, fitted))
            terms += chain.visits * moves.even * moves.centred(followed)
        terms -= usual.visits * moves.even * moves.centred(usual.returns)
        influence = np.bincount(log.stay, terms) + (starts - starts.mean()) / len(log)
        endings = (leverage - usual.visits * moves.even)[log.is_last.numpy()]

        # Where features are noisy, a policy that varies within a state shows that it is a mixture.
        departed = chain.visits @ (moves.even * _distance(policy, self._clinicians))
        mixed = self.noise * chain.visits @ (weights * _distance(policy, means))
        unresolved = float(borrowed + mixed)
        # What is unresolved moves like usual care, and so understates any effect.
        understated = value * unresolved / max(departed - mixed, unresolved, 1e-12)
        allowance = unresolved * self._action_sd(residuals)
        error = hypot(float(np.linalg.norm(influence)), allowance)
        memory, memory_error = self._memory(chain, weights)
        allowance = hypot(allowance, memory if memory_error < INFORMATIVE * error else 0)

        # A few patients who all got past a deadly state vary less than its moves do.
        contrast = moves.centred(leverage)
        if_no_effect = contrast**2 @ moves.in_source(moves.even * residuals**2)
        return Difference(
            value=value,
            influence=torch.from_numpy(influence),
            leverage=torch.from_numpy(endings),
            allowance=float(max(allowance**2, if_no_effect - influence @ influence) ** 0.5),
            understated=float(understated),
            exposure=float(np.linalg.norm(contrast) * np.linalg.norm(residuals)),
            action_weights=torch.from_numpy(contrast @ self._taken / self._uses).float(),
        )

    def _counted(self, policy: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N,) the probability that rests on each move, and the effective count of its cell.

        Within a cell, the moves on which the policy would have acted so count most.
        """
        moves, is_known = self.moves, self._taken.any(1)
        matches = np.where(is_known, (policy * self._taken).sum(1, dtype=float), 1)
        shares = np.where(is_known, (means * self._taken).sum(1), moves.in_cell(moves.even))
        totals = moves.in_cell(matches).clip(min=1e-30)
        counts = totals**2 / moves.in_cell(matches**2).clip(min=1e-30)
        return shares * matches / totals * counts / (counts + PSEUDO_COUNT), counts

    def _memory(self, chain: Chain, weights: np.ndarray) -> tuple[float, float]:
        """The change in the estimate if the move before each counted too, and its standard error.

        It is 0 on average where states are Markov. Otherwise the stays that reach a state as the
        policy would fare differently from the rest.
        """
        moves, log, flow = self.moves, self.moves.log, chain.visits * weights
        arrivals = np.where(log.step.numpy() == 0, 1 / len(log), np.roll(flow, 1))
        errors = chain.returns - moves.in_cell(weights * chain.returns) / moves.in_cell(weights)
        terms = np.bincount(log.stay, (arrivals * weights / moves.even - flow) * errors)
        return float(terms.sum()), float(np.linalg.norm(terms))

    def _action_sd(self, residuals: np.ndarray) -> float:
        """The SD of true differences between a state's actions, from pairs of moves in a cell."""
        moves, counts = self.moves, self.moves.in_cell(None)
        others = moves.in_cell(residuals) - residuals + (counts - 1) * moves.even * residuals
        pairs = ((counts - 1) / counts).sum()
        return float(max(0, (residuals * others / counts).sum() / max(pairs, 1)) ** 0.5)

    def _where_known(self, policy: Tensor) -> np.ndarray:
        return (policy.float() * (self.moves.log.actions != UNKNOWN)[:, None]).numpy()

    @cached_property
    def _taken(self) -> np.ndarray:
        """(N, K) whether each action is the logged one."""
        return self.moves.log.actions.numpy()[:, None] == np.arange(self.moves.log.n_actions)

    @cached_property
    def _uses(self) -> np.ndarray:
        return self._taken.sum(0).clip(min=1)

    @cached_property
    def _clinicians(self) -> np.ndarray:
        return self.moves.source_means(self._taken.astype(np.float32))

    @cached_property
    def _usual(self) -> Chain:
        return self.moves.chain(self.moves.even)


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N,) the total variation between two (N, K) tables."""
    return np.abs(first - second).sum(1) / 2
