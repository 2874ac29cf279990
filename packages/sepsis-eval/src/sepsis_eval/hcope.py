"""Lower bounds on a policy's value.

Thomas, Theocharous and Ghavamzadeh 2015, "High Confidence Off-Policy Evaluation" and "High
Confidence Policy Improvement". All three assume independent samples, a known behaviour policy, no
hidden confounding, and a policy that was fixed before these stays were seen.
"""

import numpy as np
from scipy.special import stdtrit

from sepsis_eval.intervals import Bootstrap
from sepsis_eval.sums import Table, quotient
from sepsis_eval.weights import Weighted

SET_ASIDE = 20  # One sample in this many chooses where the others are cut off.


def concentration_bound(samples: np.ndarray, delta: float = 0.05, seed: int = 0) -> float:
    """An empirical Bernstein bound on the mean of samples of 0 or more. It holds exactly."""
    shuffled = np.random.default_rng(seed).permutation(samples)
    pilot, rest = np.split(shuffled, [max(2, len(samples) // SET_ASIDE)])
    if len(rest) < 2:
        return 0.0

    def bound(values: np.ndarray, cut: float) -> float:
        capped, rate = values.clip(max=cut), np.log(2 / delta)
        spread = np.sqrt(2 * capped.var(ddof=1) * rate / len(rest))
        return float(capped.mean() - spread - 7 * cut * rate / (3 * (len(rest) - 1)))

    cuts = np.quantile(pilot, np.linspace(0, 1, 101))
    return max(0.0, bound(rest, max(cuts, key=lambda cut: bound(pilot, cut))))


def t_bound(samples: np.ndarray, delta: float = 0.05) -> float:
    """Student's bound on the mean. It is approximate, and cautious for right-skewed samples."""
    n = len(samples)
    if n < 2:
        return 0.0
    return max(
        0.0, float(samples.mean() - stdtrit(n - 1, 1 - delta) * samples.std(ddof=1) / n**0.5)
    )


def bca_bound(
    samples: np.ndarray, delta: float = 0.05, bootstrap: Bootstrap | None = None
) -> float:
    """The BCa bootstrap bound on the mean. It is approximate, and usually the tightest."""
    bootstrap = bootstrap or Bootstrap(np.arange(len(samples)))
    if bootstrap.patients < 2:
        return 0.0
    table = Table(np.stack([samples, np.ones_like(samples)]))
    [found] = bootstrap.intervals(lambda counts: quotient(*table @ counts), "bca", 1 - 2 * delta)
    return found.low


def lower_bounds(
    log: Weighted,
    bootstrap: Bootstrap,
    delta: float = 0.05,
    limits: tuple[float, float] = (0.0, 1.0),
) -> dict[str, float]:
    """All three, each holding with probability 1 - `delta`, for returns within known `limits`.

    A sample is one patient's weighted returns, over the mean number of stays of a patient. Errors
    in an estimated b inflate weights, so they are scaled down if their mean is above 1.
    """
    low, high = limits
    weights = log.weights[log.last]
    by_stay = weights / max(1, weights.mean()) * (log.returns - low) / (high - low)
    samples = np.bincount(bootstrap.group, by_stay) * bootstrap.patients / len(by_stay)
    bounds = {
        "concentration": concentration_bound(samples, delta, bootstrap.seed),
        "t": t_bound(samples, delta),
        "bca": bca_bound(by_stay, delta, bootstrap),
    }
    return {name: low + (high - low) * min(bound, 1.0) for name, bound in bounds.items()}
