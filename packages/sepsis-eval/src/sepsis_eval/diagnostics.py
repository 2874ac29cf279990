"""Figures that show how far an estimate can be trusted."""

from typing import Any

import numpy as np
import torch
from scipy.special import chdtrc
from torch import Tensor

from sepsis_data.base.privacy import FEWEST
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.intervals import survival
from sepsis_eval.weights import Weighted

BIN_EDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
BANDS = 5
STAYS_IN_A_BAND = 30
TOLERATED = 0.02  # A miss in survival that is never held against a model, however large the log.
ALARM = 0.001
MUCH = 0.2  # Of a policy's departures from the clinicians.


def weight_concentration(log: Weighted) -> dict[str, float]:
    """How few stays carry importance sampling. The mean weight should be near 1."""
    shares = np.sort(log.final_weights)[::-1] / max(log.final_weights.sum(), 1e-300)
    return {
        "mean_weight": float(log.weights[log.last].mean()),
        "largest_weight_share": float(shares[0]),
        "top_percent_weight_share": float(shares[: -(-len(shares) // 100)].sum()),
        "stays_followed": float(np.isfinite(log.log_weights[log.last]).mean()),
    }


def few_patients(
    policy: Tensor, behaviour: Tensor, weighted: Weighted, log: Trajectories
) -> dict[str, bool]:
    """Whether figures of a policy would be the outcomes of 1 to 10 patients, from (N, K) tables.

    Importance sampling is of those who followed it, and by subtraction of the rest. Any estimate
    is of those who had an action that makes up much of its departure from the clinicians.
    """

    def are_few(stays: Tensor) -> bool:
        return 0 < len(log.patients[stays].unique()) < FEWEST

    followed = torch.from_numpy(np.isfinite(weighted.log_weights[weighted.last]))
    excess = (policy.float() - behaviour).clamp_(min=0).sum(0)
    favoured = (excess > MUCH * excess.sum()).nonzero()[:, 0]
    return {
        "few_followed": are_few(followed) or are_few(~followed),
        "few_treated": any(are_few(log.stay[log.actions == action]) for action in favoured),
    }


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


def calibration_bins(
    probabilities: Tensor, actions: Tensor, patients: Tensor
) -> list[dict[str, float]]:
    """For each range of probability: its mean, how often such actions were taken, and a count.

    A range that under 11 of the (N,) patients reach is merged with the next.
    """
    known = actions != UNKNOWN
    table = probabilities[known]
    bins, size = torch.bucketize(table, torch.tensor(BIN_EDGES)), len(BIN_EDGES) + 1
    reached = torch.zeros(int(patients.max()) + 1, size, dtype=torch.bool)
    reached[patients[known, None], bins] = True
    bins = _merged(reached)[bins]
    counts = bins.flatten().bincount(minlength=size)
    predicted = bins.flatten().bincount(table.flatten().double(), size)
    taken = bins.gather(1, actions[known, None]).flatten().bincount(minlength=size)
    return [
        {"predicted": total / count, "observed": hits / count, "count": count}
        for total, hits, count in zip(
            predicted.tolist(), taken.tolist(), counts.tolist(), strict=True
        )
        if count
    ]


def _merged(reached: Tensor) -> Tensor:
    """(C,) the first bin of the run that each joins, from (patients, C) whether they reach it."""
    firsts, first = [], 0
    for end in range(1, reached.shape[1] + 1):
        firsts.append(first)
        if min(part.any(1).sum() for part in (reached[:, first:end], reached[:, end:])) >= FEWEST:
            first = end
    return torch.tensor(firsts)
