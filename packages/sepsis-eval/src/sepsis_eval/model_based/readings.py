"""Three readings of a policy's value, and measures of what they cannot see."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sepsis_eval.model_based.chain import Chain, Evidence
from sepsis_eval.model_based.correction import corrected
from sepsis_eval.model_based.moves import Moves
from sepsis_eval.model_based.prior import Prior

JUDGED_PSEUDO_COUNTS = 3.0
OTHER_PSEUDO_COUNTS = 1.0
FEW = 3  # An action seen this often in a state counts as half unsupported.


@dataclass(frozen=True)
class Reading:
    """A value, its standard error, and the part of it that was extrapolated."""

    value: float
    error: float
    correction: float


@dataclass(frozen=True)
class Readings:
    """What the chains say of one policy. All but the last are on the scale of survival.

    Attributes:
        judged: From the judged stays. It is noisy, but no policy has learned from them.
        other: From the other stays, if any. It is precise, but flatters a policy fitted to them.
        sceptical: The value with every difference between actions shrunk as its noise demands.
            Being fitted to those stays does not flatter it, and any other skill is underrated.
        stake: What the policy's departures from the clinicians could plausibly gain or lose.
        unsupported: The same for actions that were seen seldom or never in their state.
        blur: The same for the policy's variation within states, which `other` cannot follow.
        borrowed: The same for what `judged` takes from the prior.
        rarity_error: The standard error of the assumed effect of rare actions.
        swing: The most that could be lost, if every decision cost one SD of a move's gain.
        unseen: The share of the policy's decisions that no clinician took in that state.
    """

    judged: Reading
    other: Reading | None
    sceptical: float
    stake: float
    unsupported: float
    blur: float
    borrowed: float
    rarity_error: float
    swing: float
    unseen: float


class Counts:
    """The moves of the judged stays and of any others, shared by all the policies judged.

    `survived` has the outcome of every judged stay. One with no recorded action keeps its own.
    """

    def __init__(self, judged: Moves, survived: np.ndarray, other: Moves | None = None) -> None:
        logs = [judged] if other is None else [judged, other]
        logs = [replace(log, horizon=max(each.horizon for each in logs)) for log in logs]
        self.moves, self.prior = logs[0], Prior.fit(logs)
        states, size, first = judged.states, judged.size, judged.stays.first.numpy()
        visits = np.bincount(states, minlength=size)
        self.averaging = sparse.csr_array(
            (1 / visits[states], (states, np.arange(len(states)))), (size, len(states)), np.float32
        )
        # The policy is known only where judged stays went. A state of like risk stands for others.
        risks, known = self.prior.values[:size], np.flatnonzero(visits)
        stand_ins = known[np.abs(risks[:, None] - risks[known]).argmin(1)]
        stand_ins[known] = known
        starts = np.bincount(states[first], minlength=size) / len(first)
        self.evidence = [Evidence(log, self.prior, stand_ins, starts) for log in logs]
        fixed = survived.sum() - float(judged.stays.survived.sum())
        self.start_value = (judged.values[first].sum() + fixed) / len(survived)
        self.decided = len(first) / len(survived)

    def read(self, probabilities: np.ndarray) -> Readings:
        """From (N, K) probabilities for the judged moves."""
        moves, prior = self.moves, self.prior
        means = self.averaging @ probabilities
        policy = np.tile(means, (2, 1)).astype(float)
        matches = probabilities[np.arange(len(probabilities)), moves.actions].astype(float)
        chains = [Chain(self.evidence[0], policy, JUDGED_PSEUDO_COUNTS, matches)]
        chains += [Chain(each, policy, OTHER_PSEUDO_COUNTS) for each in self.evidence[1:]]
        fits = [corrected(chain) for chain in chains]
        readings = [Reading(self._value(fit.gain), fit.error, fit.correction) for fit in fits]
        occupancy, at_stake = chains[-1].occupancy, chains[-1].occupancy * fits[-1].stakes
        usual = prior.counts / prior.counts.sum(1, keepdims=True).clip(min=1)
        excess = (policy - usual).clip(min=0)
        departure = excess.sum(1)
        variation = self.averaging @ np.abs(probabilities - means[moves.states]).sum(1) / 2
        leaning = (occupancy * prior.values) @ np.einsum(
            "sk,skf->sf", chains[-1].untrusted, prior.rarity
        )
        return Readings(
            judged=readings[0],
            other=readings[1] if len(readings) > 1 else None,
            sceptical=self._value(Chain(self.evidence[-1], policy, prior.strength + FEW).gain),
            stake=float(at_stake @ departure),
            unsupported=float(at_stake @ (excess / (1 + prior.counts / FEW)).sum(1)),
            blur=float(at_stake @ np.tile(variation, 2)),
            borrowed=float(at_stake @ (departure * chains[0].borrowed)),
            rarity_error=float(np.sqrt(leaning @ prior.covariance @ leaning)),
            swing=float(occupancy.sum() * prior.noise**0.5),
            unseen=float(occupancy @ (policy * (prior.counts == 0)).sum(1) / occupancy.sum()),
        )

    def _value(self, gain: float) -> float:
        return float(np.clip(self.start_value + self.decided * gain, 0, 1))


def usual_care(moves: Moves) -> np.ndarray:
    """(Z,) the gains expected from each first state, by the chain of the clinicians' own moves."""
    everywhere = np.full(moves.size, 1 / moves.size)
    evidence = Evidence(moves, Prior.fit([moves]), np.arange(moves.size), everywhere)
    chain = Chain(evidence, moves.counts / moves.visits.clip(min=1)[:, None], 1e-9)
    return chain.to_come(chain.rewards[:, None])[0][:, 0]
