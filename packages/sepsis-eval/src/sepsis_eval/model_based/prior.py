"""What all the moves together say of an action that was seldom or never seen in a state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sepsis_eval.model_based.moves import Moves

RARITY_SD = 0.03  # The prior SD of each term in the effect of rarity on survival, at one step.
STRENGTHS = 2 ** np.arange(0, 6.6, 0.5)  # However flat a log looks, actions may matter a little.


@dataclass(frozen=True, eq=False)
class Prior:
    """An action moves like its state's average one, scaled by the effect of being that rare.

    Attributes:
        counts: (2Z, K) how often each action was seen in the state, at any step.
        values: (2Z,) the mean prognosis of each state.
        endings: (2Z,) the gain expected from a source that has no moves.
        rarity: (2Z, K, F) measures of how rare each action is, relative to the clinicians' mean.
        covariance: (F, F) the uncertainty of their coefficients.
        effects: (2Z, K) the relative change in survival that they predict.
        familiarity: (2Z, K) from 0 for an action that no log shows in the state, to 1 for one
            that the first log would be expected to show.
        noise: The variance of one move's gain.
        strength: Noise variance over the variance of true differences between a state's actions.
            It is the number of pseudo-counts that shrinks those differences best.
    """

    counts: np.ndarray
    values: np.ndarray
    endings: np.ndarray
    rarity: np.ndarray
    covariance: np.ndarray
    effects: np.ndarray
    familiarity: np.ndarray
    noise: float
    strength: float

    @classmethod
    def fit(cls, logs: Sequence[Moves]) -> Self:
        cells = np.sum([log.counts for log in logs], axis=0)
        sums = np.sum([log.by_cell(log.gains) for log in logs], axis=0)
        squares = np.sum([log.by_source(log.gains**2) for log in logs], axis=0)
        visits, counts = cells.sum(1), _at_any_step(cells)
        means, shares = sums.sum(1) / visits.clip(min=1), cells / visits.clip(min=1)[:, None]
        values = _at_any_step(np.sum([log.by_source(log.values) for log in logs], axis=0))
        values = values / counts.sum(1).clip(min=1)
        spreads, residuals = squares - visits * means**2, sums - cells * means[:, None]
        noise = (spreads.sum() + 0.25) / visits.sum()

        # A logged action is rated as it would have been without its own row.
        seen = cells > 0
        design = (_rarity(counts, shares, own=1) * values[:, None, None])[seen]
        precision = design.T @ (design * cells[seen, None]) / noise
        covariance = np.linalg.inv(precision + np.eye(len(precision)) / RARITY_SD**2)
        coefficients = covariance @ design.T @ residuals[seen] / noise
        rarity = _rarity(counts, shares, own=0)

        unexplained = residuals[seen] - cells[seen] * (design @ coefficients)
        noises = ((spreads + 3 * noise) / (visits + 2))[seen.nonzero()[0]]
        strength = _strength(unexplained**2 / noises, cells[seen], 1 - shares[seen])
        return cls(
            counts=counts,
            values=values,
            endings=_endings(visits, means, values),
            rarity=rarity,
            covariance=covariance,
            effects=(rarity @ coefficients).clip(-0.5, 0.5),
            familiarity=counts / (counts + visits.sum() / len(logs[0].states) / 3),
            noise=float(noise),
            strength=strength,
        )


def _at_any_step(by_source: np.ndarray) -> np.ndarray:
    return by_source + np.roll(by_source, len(by_source) // 2, axis=0)


def _rarity(counts: np.ndarray, shares: np.ndarray, own: int) -> np.ndarray:
    """Three soft steps: seen under 3 times, under 20 times, and in under 4% of the visits."""
    seen, visits = (counts - own).clip(min=0), (counts.sum(1, keepdims=True) - own).clip(min=0)
    sizes = np.stack([seen / 3, seen / 20, (seen + 0.1) / (visits + 1) / 0.04], axis=-1)
    rarity = 1 / (1 + sizes)
    return rarity - np.einsum("sk,skf->sf", shares, rarity)[:, None]


def _strength(squares: np.ndarray, counts: np.ndarray, others: np.ndarray) -> float:
    """By the marginal likelihood of the cells' standardised sums. `others` is 1 - b(a | s)."""
    inflation = 1 + counts * others / STRENGTHS[:, None]
    deviance = np.log(inflation) + squares / counts / others.clip(min=0.02) / inflation
    return float(STRENGTHS[deviance.sum(1).argmin()])


def _endings(visits: np.ndarray, means: np.ndarray, values: np.ndarray) -> np.ndarray:
    """At the horizon, a ridge regression of the last gain on the prognosis; before it, 0."""
    at_horizon = np.arange(len(visits)) >= len(visits) // 2
    design = np.c_[np.ones(len(values)), values - np.average(values, weights=visits)]
    weighted = design.T * visits * at_horizon
    return at_horizon * (design @ np.linalg.solve(weighted @ design + np.eye(2), weighted @ means))
