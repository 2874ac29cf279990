"""The importance-sampling estimators.

Each takes a `Weighted` log and (B, R) counts of its stays in R resamples, and returns R values.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from sepsis_data.errors import InputError
from sepsis_eval.intervals import LEVEL, Bootstrap, Estimate
from sepsis_eval.weights import Weighted, summed


def ordinary(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """IS: the mean of W G. Unbiased if b is right, and heavy-tailed."""
    return mean(log.weights[log.last] * log.returns, counts)


def per_decision(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """PDIS: each reward has the weight of its own step. With only a final reward, it is IS."""
    return mean(log.by_stay(log.weights * log.rewards), counts)


def weighted(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """WIS: the mean of G, weighted by W. NaN if the policy would have followed no stay."""
    total, weight = summed(np.stack([log.final_weights * log.returns, log.final_weights]), counts)
    return total / np.where(weight > 0, weight, np.nan)


def weighted_per_decision(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """Per-decision WIS: weights are normalised at each step. It can leave the range of G."""
    return np.sum([span.weighted_means(counts, residuals=False) for span in log.spans], axis=0)


def doubly_robust(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """DR: the model's V(s_0), plus PDIS of its residuals."""
    return mean(log.v[log.first] + log.by_stay(log.weights * log.residuals), counts)


def weighted_doubly_robust(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """WDR: the model's V(s_0), plus per-decision WIS of its residuals."""
    corrections = [span.weighted_means(counts, residuals=True) for span in log.spans]
    return mean(log.v[log.first], counts) + np.sum(corrections, axis=0)


def effective_sample_size(log: Weighted, counts: np.ndarray) -> np.ndarray:
    """ESS: (sum W)^2 / sum W^2; 0 if the policy would have followed no stay."""
    total, squares = summed(np.stack([log.final_weights, log.final_weights**2]), counts)
    return total**2 / np.maximum(squares, 1e-300)


ESTIMATORS: dict[str, Callable[[Weighted, np.ndarray], np.ndarray]] = {
    "is": ordinary,
    "pdis": per_decision,
    "wis": weighted,
    "pdwis": weighted_per_decision,
    "dr": doubly_robust,
    "wdr": weighted_doubly_robust,
    "ess": effective_sample_size,
}
NEED_Q = ("dr", "wdr")


def require_known(estimators: Sequence[str]) -> None:
    if unknown := [name for name in estimators if name not in ESTIMATORS]:
        raise InputError(
            f"There is no estimator {unknown[0]!r}. Choose from {', '.join(ESTIMATORS)}."
        )


def point_estimate(log: Weighted, estimator: str = "wis") -> float:
    """The value of one of `ESTIMATORS` on the log as it is."""
    require_known([estimator])
    return float(ESTIMATORS[estimator](log, np.ones((len(log.lengths), 1)))[0])


def bootstrap_estimates(
    log: Weighted,
    bootstrap: Bootstrap,
    estimators: Sequence[str] = ("is", "pdis", "wis", "pdwis"),
    method: Literal["percentile", "bca"] = "percentile",
    level: float = LEVEL,
) -> dict[str, Estimate]:
    """Values and intervals, with the weights normalised anew in each resample."""
    require_known(estimators)

    def statistic(counts: np.ndarray) -> np.ndarray:
        return np.stack([ESTIMATORS[name](log, counts) for name in estimators])

    return dict(zip(estimators, bootstrap.intervals(statistic, method, level), strict=True))


def mean(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(R,) means of (B,) values."""
    total, n = summed(np.stack([values, np.ones_like(values)]), counts)
    return total / np.where(n > 0, n, np.nan)
