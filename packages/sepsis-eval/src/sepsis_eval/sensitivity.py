"""What a confounder that the records miss could do, beside what the recorded features do.

The bound is that of Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis 2022, "Long Story Short:
Omitted Variable Bias in Causal Machine Learning", summed over a stay's decisions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.intervals import Estimate
from sepsis_rl.nuisance.history import history, sample_stays

SAMPLED_ROWS = 100_000
HIDDEN, BALANCED = 3, 10  # How many features each table shows.


@dataclass(frozen=True, eq=False)
class Confounding:
    """How each of D features goes with the action and the outcome, given the rest of the history.

    Attributes:
        names: Of the features.
        on_action: (D,) the partial R squared with the action, in the dose that it moves most.
        on_outcome: (D,) the partial R squared with survival.
        omitted: (D, K) what leaving a feature out adds to the sum, over all decisions, of the
            surprise in each action times the unexplained survival.
        before: (D,) the correlation with the action.
        after: (D,) the same with the surprise in the action, which a right model makes 0.
    """

    names: Sequence[str]
    on_action: Tensor
    on_outcome: Tensor
    omitted: Tensor
    before: Tensor
    after: Tensor

    @classmethod
    def fit(cls, log: Trajectories, behaviour: Tensor, names: Sequence[str]) -> Self:
        """By linear regression. `behaviour` is (N, K), and `names` are those of `log.states`."""
        usable = log.stay[log.actions != UNKNOWN].unique()
        stays = usable[sample_stays(log.select(usable), SAMPLED_ROWS, seed=0)]
        sample, features = log.select(stays), len(names)
        known, taken = sample.actions != UNKNOWN, sample.one_hot(sample.actions).float()
        inputs = history(sample)
        # A feature's own running mean would stand in for it, and make it look weak.
        earlier = inputs[:, features + log.observations.shape[1] :]
        outcome, surprise = sample.survived[sample.stay, None], taken - behaviour[log.rows(stays)]
        parts = [inputs[:, :features], earlier, taken, outcome, surprise]
        table = torch.cat(parts, dim=1)[known]
        table -= table.mean(0)
        covariance, rows = (table.T @ table).double() / len(table), len(table)
        x, k = features + earlier.shape[1], log.n_actions
        precision = torch.linalg.inv(covariance[:x, :x] + 1e-4 * torch.eye(x))
        slopes = precision @ covariance[:x, x : x + k + 1]
        left = covariance[x : x + k + 1, x : x + k + 1] - covariance[x : x + k + 1, :x] @ slopes
        unique, (to_action, to_outcome) = (
            1 / precision.diag()[:features],
            slopes[:features].split(k, 1),
        )
        action_odds = unique * _whitened(to_action, left[:k, :k])
        outcome_odds = unique * to_outcome[:, 0] ** 2 / left[k, k].clamp(min=1e-6)
        decisions = int((log.actions != UNKNOWN).sum())
        variances = covariance.diag()[:features].clamp(min=1e-9)
        before, after = (
            (_whitened(cross, covariance[x : x + k, x : x + k]) / variances - (k - 1) / rows)
            .clamp(min=0)
            .sqrt()
            for cross in (covariance[:features, x : x + k], covariance[:features, -k:])
        )
        return cls(
            names,
            on_action=action_odds / (1 + action_odds),
            on_outcome=outcome_odds / (1 + outcome_odds),
            omitted=to_action * to_outcome * (decisions * unique / (1 + action_odds))[:, None],
            before=before,
            after=after,
        )

    @property
    def strengths(self) -> Tensor:
        """(D,) the factor by which `Difference.exposure` bounds the bias of hiding each."""
        return (self.on_outcome * self.on_action / (1 - self.on_action).clamp(min=1e-6)).sqrt()

    def balance(self) -> list[dict[str, Any]]:
        """The features that go most with the action, before and after the adjustment."""
        return [
            {
                "feature": self.names[i],
                "before": float(self.before[i]),
                "after": float(self.after[i]),
            }
            for i in self.before.argsort(descending=True, stable=True)[:BALANCED].tolist()
        ]

    def sensitivity(self, difference: Difference, interval: Estimate) -> dict[str, Any]:
        """How a hidden confounder of each decision could move an `interval` of `difference`.

        `low` and `high` allow for one as strong as the strongest feature. `to_overturn` is the
        strength that brings the interval to 0, and `times_strongest` that over the feature's.
        """
        strongest = self.strengths.argsort(descending=True, stable=True)[:HIDDEN].tolist()
        benchmark = float(self.strengths.max())
        bias, margin = benchmark * difference.exposure, max(0, interval.low, -interval.high)
        needed = margin / max(difference.exposure, 1e-12)
        shifts = self.omitted @ difference.action_weights.double()
        return {
            "low": interval.low - bias,
            "high": interval.high + bias,
            "to_overturn": needed,
            "times_strongest": needed / max(benchmark, 1e-6),
            "hidden": [
                {
                    "feature": self.names[i],
                    "on_action": float(self.on_action[i]),
                    "on_outcome": float(self.on_outcome[i]),
                    "strength": float(self.strengths[i]),
                    "shift": float(shifts[i]),
                }
                for i in strongest
            ],
        }


def _whitened(rows: Tensor, covariance: Tensor) -> Tensor:
    """(D,) the squared Mahalanobis length of (D, K) rows."""
    return (rows @ torch.linalg.pinv(covariance, atol=1e-5, hermitian=True) * rows).sum(1)


def e_value(difference: Estimate, clinicians: float) -> float:
    """How strong a hidden confounder must be to bring the interval to no difference.

    It is the risk ratio that the confounder would need with both following the policy and death:
    VanderWeele and Ding 2017, "Sensitivity Analysis in Observational Research". 1 means none.
    """
    nearest = min(max(0.0, difference.low), difference.high)
    risks = np.clip([1 - clinicians, 1 - clinicians - nearest], 1e-3, 1)
    ratio = risks.max() / risks.min()
    return float(ratio + np.sqrt(ratio * (ratio - 1)))
