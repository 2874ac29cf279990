"""The protocol that every model goes through. Test patients come in only at its last step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import qmc
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve

from sepsis_data.patients import PatientTable
from sepsis_data.split import PARTS

Space = Mapping[str, tuple[float, float]]
Settings = dict[str, float]

ENOUGH = 200  # Validation patients of the rarer class, after which no further fold is fitted.
FLATTEST = 1e-3


class Contender(Protocol):
    """A kind of model."""

    @property
    def space(self) -> Space:
        """The lowest and highest value of each setting, which is searched on a log scale."""

    def scores(
        self, train: PatientTable, unseen: pd.DataFrame, candidates: Sequence[Settings], seed: int
    ) -> list[np.ndarray]:
        """For each candidate, fitted on `train`: a score, like a logit, for each unseen row."""


@dataclass(frozen=True)
class Decision:
    """From a score to a risk, by Platt's scaling, and the risk from which a patient is flagged."""

    slope: float
    intercept: float
    threshold: float

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray) -> Self:
        """On validation patients. The threshold makes sensitivity plus specificity highest."""
        centre, spread = float(scores.mean()), float(scores.std()) or 1.0
        platt = LogisticRegression().fit((scores[:, None] - centre) / spread, labels)
        # A model that does worse than chance is not turned upside down.
        slope = max(float(platt.coef_[0, 0]), FLATTEST) / spread
        intercept = float(platt.intercept_[0]) - slope * centre
        false, true, cuts = roc_curve(labels, scores, drop_intermediate=False)
        best = 1 + int(np.argmax((true - false)[1:]))
        cut = float(cuts[best : best + 2].mean())  # Midway to the next score.
        return cls(slope, intercept, float(expit(slope * cut + intercept)))

    def risk(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * scores.astype(float) + self.intercept)


def candidates(space: Space, trials: int) -> list[Settings]:
    """The centre of the space, and then points that fill it evenly, by Sobol's sequence."""
    points = qmc.Sobol(max(1, len(space)), scramble=False).random_base2(trials.bit_length())
    return [
        {
            name: float(f"{low * (high / low) ** share:.3g}")
            for (name, (low, high)), share in zip(space.items(), point, strict=False)
        }
        for point in points[1 : 1 + (trials if space else 1)]
    ]


def tune(
    contender: Contender, table: PatientTable, trials: int, seed: int
) -> tuple[Settings, Decision]:
    """The candidate with the best cross-validated AUC, and what its held-out scores should mean."""
    tried = candidates(contender.space, trials)
    labels, scores = [], []
    for held_out in _folds(table, seed):
        validation = table.select(held_out)
        labels.append(validation.labels)
        scores.append(contender.scores(table.select(~held_out), validation.values, tried, seed))
    by_candidate = list(zip(*scores, strict=True))
    best = int(np.argmax([sum(map(roc_auc_score, labels, each)) for each in by_candidate]))
    decision = Decision.fit(np.concatenate(by_candidate[best], dtype=float), np.concatenate(labels))
    return tried[best], decision


def trial(
    contender: Contender, table: PatientTable, test_share: float, trials: int, seed: int
) -> tuple[pd.DataFrame, Settings]:
    """Split, tune, refit on all but the test patients, and score those.

    Returns a row for each test stay (`row`, `label`, `score`, `risk`, `flagged`), and the choice.
    """
    is_test = table.split((*[(1 - test_share) / 2] * 2, test_share), seed) == "test"
    train, test = table.select(~is_test), table.select(is_test)
    settings, decision = tune(contender, train, trials, seed)
    (scores,) = contender.scores(train, test.values, [settings], seed)
    risk = decision.risk(scores)
    rows = {"row": np.flatnonzero(is_test), "label": test.labels, "score": scores.astype(float)}
    return pd.DataFrame(rows | {"risk": risk, "flagged": risk >= decision.threshold}), settings


def _folds(table: PatientTable, seed: int) -> Iterator[np.ndarray]:
    """Thirds of the patients: all three in a small table, and fewer where those are plenty."""
    part, seen = table.split((1 / 3,) * 3, seed), np.zeros(2)
    for name in PARTS:
        if seen.min() < ENOUGH:
            seen += np.bincount(table.labels[part == name], minlength=2)
            yield part == name
