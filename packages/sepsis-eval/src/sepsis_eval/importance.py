"""The importance-sampling estimators.

Each turns the sums over R resamples of a `Weighted` log into R values.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from sepsis_data.errors import InputError
from sepsis_eval.intervals import LEVEL, Bootstrap, Estimate
from sepsis_eval.sums import Summands, Sums, quotient
from sepsis_eval.weights import Weighted


def ordinary(sums: Sums) -> np.ndarray:
    """IS: the mean of W G. Unbiased if b is right, and heavy-tailed."""
    return quotient(sums.totals.ordinary, sums.totals.stays)


def per_decision(sums: Sums) -> np.ndarray:
    """PDIS: each reward has the weight of its own step. With only a final reward, it is IS."""
    return quotient(sums.totals.per_decision, sums.totals.stays)


def weighted(sums: Sums) -> np.ndarray:
    """WIS: the mean of G, weighted by W. NaN if the policy would have followed no stay."""
    return quotient(sums.totals.weighted_returns, sums.totals.weights)


def weighted_per_decision(sums: Sums) -> np.ndarray:
    """Per-decision WIS: weights are normalised at each step. It can leave the range of G."""
    return sums.step_means[0]


def doubly_robust(sums: Sums) -> np.ndarray:
    """DR: the model's V(s_0), plus PDIS of its residuals."""
    return quotient(sums.totals.start_values + sums.totals.corrections, sums.totals.stays)


def weighted_doubly_robust(sums: Sums) -> np.ndarray:
    """WDR: the model's V(s_0), plus per-decision WIS of its residuals."""
    return quotient(sums.totals.start_values, sums.totals.stays) + sums.step_means[1]


def effective_sample_size(sums: Sums) -> np.ndarray:
    """ESS: (sum W)^2 / sum W^2; 0 if the policy would have followed no stay."""
    return sums.totals.weights**2 / np.maximum(sums.totals.squared_weights, 1e-300)


ESTIMATORS: dict[str, Callable[[Sums], np.ndarray]] = {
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
    return float(ESTIMATORS[estimator](Sums(Summands(log), np.ones((len(log.lengths), 1))))[0])


def bootstrap_estimates(
    log: Weighted,
    bootstrap: Bootstrap,
    estimators: Sequence[str] = ("is", "pdis", "wis", "pdwis"),
    method: Literal["percentile", "bca"] = "percentile",
    level: float = LEVEL,
) -> dict[str, Estimate]:
    """Values and intervals, with the weights normalised anew in each resample."""
    require_known(estimators)
    summands = Summands(log)

    def statistic(counts: np.ndarray) -> np.ndarray:
        sums = Sums(summands, counts)
        return np.stack([ESTIMATORS[name](sums) for name in estimators])

    return dict(zip(estimators, bootstrap.intervals(statistic, method, level), strict=True))
