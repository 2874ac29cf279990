"""A fixed model's risks against what happened: discrimination, calibration and net benefit.

Each interval is of 95%, and comes from the estimate's influence function. That is summed within
patients, so their stays do not count as independent.
"""

from dataclasses import asdict, astuple, dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import rankdata

from sepsis_eval.classification.curves import curves
from sepsis_eval.classification.metrics import size_for_auc
from sepsis_eval.classification.risk_groups import shown_cuts
from sepsis_eval.intervals import Estimate, critical_value, survival, wilson

UNDEFINED = Estimate(np.nan, np.nan, np.nan)
THRESHOLDS = np.arange(1, 100) / 100
SUREST = 1e-12


@dataclass(frozen=True, eq=False)
class Validation:
    """N stays, with cases and others among them.

    Attributes:
        risks: (N,) as predicted.
        labels: (N,) 1 for a case, and 0 otherwise.
        patients: (N,) codes from 0 up that are equal for the stays of one patient.
        threshold: The risk from which the model flags a stay.
    """

    risks: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    threshold: float

    def measures(self) -> dict[str, Estimate]:
        return {
            "auc": self.auc(),
            "calibration_slope": self.calibration_slope(),
            "calibration_intercept": self.calibration_intercept(),
            "observed_over_expected": self.observed_over_expected(),
            "brier": self._mean((self.risks - self.labels) ** 2).clipped(),
            **self.at_threshold(),
        }

    def auc(self) -> Estimate:
        """With DeLong's variance, on the logit scale."""
        is_case, ranks = self.labels == 1, rankdata(self.risks)
        cases, others = int(is_case.sum()), int((~is_case).sum())
        # For each stay, the share of the other class that it is rightly ranked against.
        beats = (ranks[is_case] - rankdata(self.risks[is_case])) / others
        beaten = 1 - (ranks[~is_case] - rankdata(self.risks[~is_case])) / cases
        value, influence = float(beats.mean()), np.empty(len(ranks))
        influence[is_case], influence[~is_case] = (beats - value) / cases, (beaten - value) / others
        if value in (0, 1):
            return wilson(value, size_for_auc(cases, others))
        odds = self._around(logit(value), influence / (value * (1 - value)))
        return Estimate(value, float(expit(odds.low)), float(expit(odds.high)))

    def calibration_slope(self) -> Estimate:
        """Of the labels' logistic regression on the risks' logit. It should be 1.

        It is undefined where the risks of the two classes do not overlap.
        """
        cases, others = (self._logits[self.labels == each] for each in (1, 0))
        if cases.min() >= others.max() or others.min() >= cases.max():
            return UNDEFINED
        centred = self._logits - self._logits.mean()
        return self._last_coefficient(np.column_stack([np.ones_like(centred), centred]), 0.0)

    def calibration_intercept(self) -> Estimate:
        """With the slope held at 1. It should be 0, and is positive where risks are too low."""
        return self._last_coefficient(np.ones((len(self.labels), 1)), self._logits)

    def observed_over_expected(self) -> Estimate:
        """The cases, over the sum of the risks."""
        observed, expected = self.labels.sum(), self.risks.sum()
        log = self._around(
            np.log(observed / expected), self.labels / observed - self.risks / expected
        )
        return Estimate(*np.exp([log.value, log.low, log.high]).tolist())

    def at_threshold(self) -> dict[str, Estimate]:
        """Sensitivity, specificity, PPV and NPV; none if any would count a few patients."""
        is_case, flagged = self.labels == 1, self.risks >= self.threshold
        among = {"sensitivity": is_case, "specificity": ~is_case, "ppv": flagged, "npv": ~flagged}
        if not self._shown([self.threshold]):
            return dict.fromkeys(among, UNDEFINED)
        is_right = is_case == flagged
        return {
            name: survival(is_right[part], self.patients[part]) if part.any() else UNDEFINED
            for name, part in among.items()
        }

    def decision_curve(self) -> pd.DataFrame:
        """The net benefit of treating from each `threshold` t: (TP - FP t / (1 - t)) / N.

        A row has its `value`, `low` and `high`; that of `treat_all`; and the model's lead over
        that, from `lead_low` to `lead_high`. The curve has only the `cuts`, and ends where nobody
        is treated.
        """
        rows = []
        for threshold in np.intersect1d(THRESHOLDS, self.cuts()).tolist():
            treated = self.risks >= threshold
            own, forgone = (self._net_benefit(each, threshold) for each in (treated, ~treated))
            rows.append(
                {"threshold": threshold, **asdict(own), "treat_all": own.value + forgone.value}
                | {"lead_low": 0 - forgone.high, "lead_high": 0 - forgone.low}
            )
        return pd.DataFrame(rows)

    def curves(self) -> dict[str, pd.DataFrame]:
        """ROC, precision-recall and calibration, which also count cases only at the `cuts`."""
        cuts, rows = self.cuts(), {"row": np.arange(len(self.risks)), "model": "", "split": 0}
        rows |= {"label": self.labels, "risk": self.risks, "score": np.digitize(self.risks, cuts)}
        drawn = curves(pd.DataFrame(rows), self.patients, cuts)
        return {name: each.drop(columns="model") for name, each in drawn.items()}

    def cuts(self) -> list[float]:
        """The risks that no few cases or others set apart from each other, ascending.

        They are among its own threshold, the decision curve's and its percentiles, in that order.
        """
        decisions = THRESHOLDS[self.risks.max() >= THRESHOLDS]
        return self._shown([self.threshold, *decisions, *np.quantile(self.risks, THRESHOLDS)])

    def _net_benefit(self, treated: np.ndarray, threshold: float) -> Estimate:
        """Of treating the stays in this (N,) mask.

        Where few of them are cases, or few are not, their variance hides the doubt: 30 stays
        without a case do not show a risk under 1%. Wilson's interval of that share does not.
        """
        estimate = self._mean(treated * (self.labels - threshold) / (1 - threshold))
        if not treated.any():
            return estimate
        cases = np.array(astuple(survival(self.labels[treated], self.patients[treated])))
        ends = treated.mean() * (cases - threshold) / (1 - threshold)
        return estimate.covering(Estimate(*ends.tolist()))

    @cached_property
    def _logits(self) -> np.ndarray:
        return logit(self.risks.clip(SUREST, 1 - SUREST))

    def _last_coefficient(self, inputs: np.ndarray, offset: np.ndarray | float) -> Estimate:
        """Of a logistic regression of the labels, with its sandwich interval."""

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = inputs @ weights + offset
            slopes = inputs.T @ (expit(scores) - self.labels)
            return (np.logaddexp(0, scores) - self.labels * scores).sum(), slopes

        def curvature(weights: np.ndarray) -> np.ndarray:
            fitted = expit(inputs @ weights + offset)
            return (inputs.T * fitted * (1 - fitted)) @ inputs

        start = np.zeros(inputs.shape[1])
        weights = minimize(loss, start, jac=True, hess=curvature, method="trust-exact").x
        residuals = self.labels - expit(inputs @ weights + offset)
        return self._around(
            weights[-1], inputs @ np.linalg.pinv(curvature(weights))[-1] * residuals
        )

    def _mean(self, values: np.ndarray) -> Estimate:
        return self._around(values.mean(), (values - values.mean()) / len(values))

    def _around(self, value: float, influence: np.ndarray) -> Estimate:
        """`influence` is (N,) what each stay adds to the estimate's error."""
        half = critical_value() * np.linalg.norm(np.bincount(self.patients, influence))
        return Estimate(float(value), float(value - half), float(value + half))

    def _shown(self, candidates: list[float]) -> list[float]:
        return shown_cuts(candidates, self.risks, self.labels, self.patients)
