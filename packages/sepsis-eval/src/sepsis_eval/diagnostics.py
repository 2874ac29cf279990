"""Figures that show how far an estimate can be trusted."""

from typing import Any

import numpy as np
from scipy.special import chdtrc
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.intervals import Estimate, survival
from sepsis_eval.weights import Weighted, logged

RARE = 0.01
BANDS = 5
STAYS_IN_A_BAND = 30
TOLERATED = 0.02  # A miss in survival that is never held against a model, however large the log.
ALARM = 0.001


def weight_concentration(log: Weighted) -> dict[str, float]:
    """How few stays carry importance sampling. The mean weight should be near 1."""
    shares = np.sort(log.final_weights)[::-1] / max(log.final_weights.sum(), 1e-300)
    return {
        "mean_weight": float(log.weights[log.last].mean()),
        "largest_weight_share": float(shares[0]),
        "top_percent_weight_share": float(shares[: -(-len(shares) // 100)].sum()),
        "stays_followed": float(np.isfinite(log.log_weights[log.last]).mean()),
    }


def support(probabilities: Tensor, behaviour: Tensor, log: Trajectories) -> dict[str, float]:
    """How often the policy does what the clinicians did, and what they do under 1% of the time."""
    known = log.actions != UNKNOWN
    return {
        "agreement": float(logged(probabilities, log, 0.0)[known].mean()),
        "rare_actions": rare_share(probabilities, behaviour),
    }


def rare_share(probabilities: Tensor, behaviour: Tensor) -> float:
    return float((probabilities * (behaviour < RARE)).sum() / len(behaviour))


def e_value(difference: Estimate, clinicians: float) -> float:
    """How strong a hidden confounder must be to bring the interval to no difference.

    It is the risk ratio that the confounder would need with both following the policy and death:
    VanderWeele and Ding 2017, "Sensitivity Analysis in Observational Research". 1 means none.
    """
    nearest = min(max(0.0, difference.low), difference.high)
    risks = np.clip([1 - clinicians, 1 - clinicians - nearest], 1e-3, 1)
    ratio = risks.max() / risks.min()
    return float(ratio + np.sqrt(ratio * (ratio - 1)))


def self_check(predicted: np.ndarray, log: Trajectories) -> dict[str, Any]:
    """(B,) predicted survival under usual care against what happened, overall and by risk."""
    survived, patients = log.survived.double().numpy(), log.patients.numpy()

    def compared(stays: np.ndarray) -> dict[str, float]:
        observed = survival(survived[stays], patients[stays])
        return {
            "stays": len(stays),
            "predicted": float(predicted[stays].mean()),
            "observed": observed.value,
            "low": observed.low,
            "high": observed.high,
        }

    def misses(groups: list[dict[str, float]]) -> bool:
        scores = [
            max(0, abs(each["predicted"] - each["observed"]) - TOLERATED)
            / ((each["high"] - each["low"]) / 4)
            for each in groups
        ]
        return bool(chdtrc(len(groups), np.square(scores).sum()) < ALARM)

    order = predicted.argsort(kind="stable")
    count = min(BANDS, max(1, len(log) // STAYS_IN_A_BAND))
    overall, bands = compared(order), [compared(each) for each in np.array_split(order, count)]
    return {**overall, "bands": bands, "passed": not (misses([overall]) or misses(bands))}
