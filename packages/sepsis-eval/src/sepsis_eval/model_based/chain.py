"""The Markov chain that a policy makes of one log's moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sepsis_eval.model_based.moves import Moves
from sepsis_eval.model_based.prior import Prior

NEGLIGIBLE = 1e-3  # The share of stays still running at which the chain stops.


@dataclass(frozen=True, eq=False)
class Evidence:
    """One log's moves, ready to be weighted for any policy.

    Attributes:
        moves: The log.
        prior: For what the log lacks.
        stand_ins: (Z,) the state that stands for each: itself, if the policy is known there.
        starts: (Z,) the distribution of first states.
    """

    moves: Moves
    prior: Prior
    stand_ins: np.ndarray
    starts: np.ndarray

    @cached_property
    def destinations(self) -> np.ndarray:
        """(N,) meaningless where the stay ends."""
        return self.stand_ins[np.roll(self.moves.states, -1)]

    def matrix(self, weights: np.ndarray) -> sparse.csr_array:
        """(Z, Z) the sums of (N,) weights over the moves between each pair of states."""
        places, columns, starts = self._pattern
        table = (np.bincount(places, weights[self.moves.goes_on], len(columns)), columns, starts)
        return sparse.csr_array(table, shape=(self.moves.size,) * 2)

    @cached_property
    def _pattern(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size = self.moves.size
        codes = (self.moves.states * size + self.destinations)[self.moves.goes_on]
        pairs, places = np.unique(codes, return_inverse=True)
        return places, pairs % size, np.searchsorted(pairs // size, np.arange(size + 1))


class Chain:
    """Each cell's moves, topped up with pseudo-counts of the prior, and mixed by the policy.

    Args:
        evidence: The log.
        policy: (2Z, K) the mean action probabilities in each source.
        pseudo_counts: Of the prior, in every cell.
        matches: (N,) the policy's probability of each logged action, where it is known row by
            row. A cell then leans on the rows in which the policy would have acted so.

    Attributes:
        occupancy: (2Z,) the expected visits of a stay to each source.
        gain: The expected sum of gains.
        untrusted: (2Z, K) the probability of each action that rests on the prior.
    """

    def __init__(
        self,
        evidence: Evidence,
        policy: np.ndarray,
        pseudo_counts: float,
        matches: np.ndarray | None = None,
    ) -> None:
        self.evidence, self.policy, moves, prior = evidence, policy, evidence.moves, evidence.prior
        if matches is None:
            counts, self.within = moves.counts, 1 / moves.counts.ravel()[moves.cells]
        else:
            totals = moves.by_cell(matches)
            counts = totals**2 / moves.by_cell(matches**2).clip(min=1e-300)
            self.within = matches / totals.ravel()[moves.cells].clip(min=1e-300)
        self.trust = counts / (counts + pseudo_counts)
        self.untrusted = policy * (1 - self.trust)
        self.borrowed, effect = self.untrusted.sum(1), (self.untrusted * prior.effects).sum(1)
        evenly = (self.borrowed + effect) / moves.visits.clip(min=1)
        self.weights = (policy * self.trust).ravel()[moves.cells] * self.within + evenly[
            moves.sources
        ]
        self.rewards = moves.by_source(self.weights * moves.gains) + effect * prior.values
        self.rewards += (moves.visits == 0) * prior.endings
        self.transitions = evidence.matrix(self.weights)
        self.flow = self._flow()
        self.at_horizon = len(self.flow) == moves.horizon
        self.occupancy = np.r_[self.flow[:-1].sum(0), self.flow[-1] * self.at_horizon]
        self.gain = float(self.occupancy @ self.rewards)

    def to_come(self, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(Z, R) sums of (2Z, R) rewards from each state on: at the start, and on arrival there."""
        early, late = np.split(rewards, 2)
        arrivals = self.flow[1:, :, None] + 1e-12
        values, on_arrival = late * self.at_horizon, np.zeros_like(late)
        for share in (arrivals / arrivals.sum(0))[::-1]:
            on_arrival += share * values
            values = early + self.transitions @ values
        return values, on_arrival

    def _flow(self) -> np.ndarray:
        """(T, Z) where stays are at each step."""
        flow, backward = [self.evidence.starts], self.transitions.T
        while len(flow) < self.evidence.moves.horizon and flow[-1].sum() > NEGLIGIBLE:
            flow.append(backward @ flow[-1])
        return np.array(flow)
