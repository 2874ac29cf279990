"""What a confounder that the records miss could do, beside what the recorded features do.

The bound is that of Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis 2022, "Long Story Short:
Omitted Variable Bias in Causal Machine Learning", summed over a stay's decisions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.linalg import pinvh
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.intervals import Estimate
from sepsis_rl.nuisance.history import decided_stays, history, sample_stays

SAMPLED_ROWS = 100_000
HIDDEN, BALANCED = 3, 10  # How many features each table shows.
ALIKE = 0.8  # The correlation from which two columns would stand in for each other.


class Strength(NamedTuple):
    """How a feature goes with the action and the outcome, given the rest of the history.

    Attributes:
        on_action: The partial R squared with the action, in the dose that it moves most.
        on_outcome: The partial R squared with survival.
        strength: The factor by which `Difference.exposure` bounds the bias of hiding it.
        omitted: (K,) what hiding it adds to the sum, over all decisions, of the surprise in each
            action times the unexplained survival.
    """

    feature: str
    on_action: float
    on_outcome: float
    strength: float
    omitted: np.ndarray


@dataclass(frozen=True, eq=False)
class Confounding:
    """What the recorded features do.

    Attributes:
        strongest: The strongest few, in order.
        balance: Those that go most with the action: their correlation with it `before`, and
            `after` with the surprise in it, which a right model makes 0.
    """

    strongest: list[Strength]
    balance: list[dict[str, Any]]

    @classmethod
    def fit(cls, log: Trajectories, behaviour: Tensor, names: Sequence[str]) -> Self:
        """By linear regression. `behaviour` is (N, K), and `names` are those of `log.states`."""
        stays = sample_stays(log, SAMPLED_ROWS, seed=0, among=decided_stays(log))
        sample = log.select(stays)
        inputs, taken = history(sample), sample.one_hot(sample.actions).float()
        # A feature's own running mean would stand in for it, and make it look weak.
        earlier = inputs[:, len(names) + log.observations.shape[1] :]
        outcome, surprise = sample.survived[sample.stay, None], taken - behaviour[log.rows(stays)]
        parts = [inputs[:, : len(names)], earlier, taken, outcome, surprise]
        table = torch.cat(parts, dim=1)[sample.actions != UNKNOWN]
        table -= table.mean(0)
        covariance = (table.T @ table).double().numpy() / len(table)
        k, decisions = log.n_actions, int((log.actions != UNKNOWN).sum())
        found = _strengths(covariance[:-k, :-k], names, k, decisions)
        strongest = sorted(found, key=lambda feature: -feature.strength)[:HIDDEN]
        return cls(strongest, _balance(covariance, names, k, len(table)))

    def sensitivity(
        self, difference: Difference, interval: Estimate, limits: tuple[float, float]
    ) -> dict[str, Any]:
        """How a hidden confounder of each decision could move an `interval` of `difference`.

        `low` and `high` allow, within the `limits`, for one as strong as the strongest feature.
        `to_overturn` is the strength that brings the interval to 0, and `times_strongest` that
        over the feature's.
        """
        benchmark, weights = self.strongest[0].strength, difference.action_weights.numpy()
        bias, margin = benchmark * difference.exposure, max(0, interval.low, -interval.high)
        needed = margin / max(difference.exposure, 1e-12)
        hidden = [feature._asdict() for feature in self.strongest]
        for row in hidden:
            row["shift"] = float(row.pop("omitted") @ weights)
        return {
            "low": max(interval.low - bias, limits[0]),
            "high": min(interval.high + bias, limits[1]),
            "to_overturn": needed,
            "times_strongest": needed / max(benchmark, 1e-6),
            "hidden": hidden,
        }


def _strengths(
    covariance: np.ndarray, names: Sequence[str], k: int, decisions: int
) -> Iterator[Strength]:
    """From the covariance of the features, the earlier actions, the K actions and the outcome."""
    x = len(covariance) - k - 1
    precision = np.linalg.inv(covariance[:x, :x] + 1e-4 * np.eye(x))
    slopes = precision @ covariance[:x, x:]
    left = covariance[x:, x:] - covariance[x:, :x] @ slopes
    whitening = pinvh(left[:k, :k], atol=1e-5)
    for name, columns in _together(covariance, names):
        unique = np.linalg.cholesky(np.linalg.inv(precision[np.ix_(columns, columns)]))
        to_action, to_outcome = np.split(unique.T @ slopes[columns], [k], axis=1)
        action_odds = max(0.0, float(np.linalg.eigvalsh(to_action @ whitening @ to_action.T)[-1]))
        explained = float(np.sum(to_outcome**2))
        on_outcome = explained / max(explained + float(left[k, k]), 1e-6)
        omitted = decisions * to_action.T @ to_outcome[:, 0] / (1 + action_odds)
        on_action = action_odds / (1 + action_odds)
        yield Strength(name, on_action, on_outcome, (on_outcome * action_odds) ** 0.5, omitted)


def _together(covariance: np.ndarray, names: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """The columns that are hidden as one: a category's indicators, and near copies."""
    stems, own = np.array([name.partition("=")[0] for name in names]), slice(len(names))
    sds = np.sqrt(covariance.diagonal()[own])
    is_alike = np.abs(covariance[own, own]) > ALIKE * np.outer(sds, sds) + 1e-9
    count, groups = connected_components(is_alike | (stems == stems[:, None]))
    for group in range(count):
        first, *others = dict.fromkeys(stems[groups == group].tolist())
        rest = f" and {others[0]}" if len(others) == 1 else f" and {len(others)} like it"
        yield first + rest if others else first, np.flatnonzero(groups == group)


def _balance(
    covariance: np.ndarray, names: Sequence[str], k: int, rows: int
) -> list[dict[str, Any]]:
    """The covariance's last columns are the K actions, the outcome and the K surprises."""
    actions, own = slice(-2 * k - 1, -k - 1), slice(len(names))
    whitening, variances = (
        pinvh(covariance[actions, actions], atol=1e-5),
        covariance.diagonal()[own],
    )
    before, after = (
        ((cross @ whitening * cross).sum(1) / (variances + 1e-9) - (k - 1) / rows).clip(min=0)
        ** 0.5
        for cross in (covariance[own, actions], covariance[own, -k:])
    )
    return [
        {"feature": names[i], "before": float(before[i]), "after": float(after[i])}
        for i in np.argsort(-before, kind="stable")[:BALANCED]
    ]


def e_value(difference: Estimate, clinicians: float) -> float:
    """How strong a hidden confounder must be to bring the interval to no difference.

    It is the risk ratio that the confounder would need with both following the policy and death:
    VanderWeele and Ding 2017, "Sensitivity Analysis in Observational Research". 1 means none.
    """
    nearest = min(max(0.0, difference.low), difference.high)
    risks = np.clip([1 - clinicians, 1 - clinicians - nearest], 1e-3, 1)
    ratio = risks.max() / risks.min()
    return float(ratio + np.sqrt(ratio * (ratio - 1)))
