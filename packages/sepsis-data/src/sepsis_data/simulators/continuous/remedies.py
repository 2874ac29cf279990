"""Sixteen treatments with no order, tried in turn. One that has failed is likely to fail again."""

import numpy as np
from scipy.special import expit, softmax

from sepsis_data.simulators.continuous.chart import Chart, Rule
from sepsis_data.simulators.continuous.world import ContinuousWorld, comorbidity_in_sds
from sepsis_data.simulators.process import Fate, Patients

TREATMENTS, DISEASES = 16, 5
SYMPTOMS = ["fever", "pain", "cough", "nausea", "fatigue", "rash", "swelling", "dizziness"]
CURE, LUCKY_CURE = 0.7, 0.01  # The chances in a step, with a response to its treatment and without.
TYPICAL_SCORE, OWN_SD = 5.0, 0.8


class Remedies(ContinuousWorld):
    """A hidden disease sets the symptoms, and the odds of responding to each treatment.

    Whether a patient does respond is drawn once. A stay ends with a cure or a death, and most
    who are not cured in eight steps die.
    """

    kind = "remedies"
    horizon = 8
    static = ("comorbidity",)

    @property
    def n_actions(self) -> int:
        return TREATMENTS

    def draw_structure(self, rng: np.random.Generator) -> None:
        self.features = ["comorbidity", *SYMPTOMS]
        self.profiles = rng.normal(0, 0.75, (DISEASES, len(SYMPTOMS)))
        odds = rng.lognormal(0, 0.55, (DISEASES, TREATMENTS))
        self.responding = 0.131 * odds / odds.mean(1, keepdims=True)
        self.fashion = rng.normal(0, 0.15, TREATMENTS)
        self.hunches = rng.normal(0, 0.04, (len(SYMPTOMS), TREATMENTS))
        self.for_the_frail = rng.permutation(np.linspace(-0.45, 0.45, TREATMENTS))

    def admit(self, stays: int, rng: np.random.Generator) -> Patients:
        p, disease = super().admit(stays, rng), rng.integers(DISEASES, size=stays)
        p.symptoms = self.profiles[disease] + rng.normal(0, OWN_SD, (stays, len(SYMPTOMS)))
        responds = rng.random((stays, TREATMENTS)) < self.responding[disease]
        p.cures = np.where(responds, CURE, LUCKY_CURE)
        return p

    def observe(self, patients: Patients, step: int, rng: np.random.Generator) -> np.ndarray:
        scores = TYPICAL_SCORE + patients.symptoms + self.errors(len(SYMPTOMS), patients, rng).T
        return np.column_stack([patients.comorbidity, scores.clip(0, 10)])

    def treat(
        self, patients: Patients, actions: np.ndarray, step: int, rng: np.random.Generator
    ) -> Fate:
        cures, risk = patients.cures, patients.baseline_risk
        cure = 0.95 * cures.mean(1) if self.is_null else cures[np.arange(len(actions)), actions]
        dying = (1 - cure) * expit(risk + (2 if step == self.horizon - 1 else -4))
        return Fate(dying, cure / (1 - dying))

    def habits(self, chart: Chart, unlogged: np.ndarray | float = 0.0) -> np.ndarray:
        burden = np.outer(comorbidity_in_sds(chart) + unlogged, self.for_the_frail)
        return softmax(self.fashion + _symptoms(chart) @ self.hunches + burden, axis=1)

    def simple_rules(self) -> dict[str, Rule]:
        commonest_cure = self.responding.mean(0).argmax()
        return {
            "same-treatment": lambda chart: self.always(np.full(len(chart), commonest_cure)),
            "random": lambda chart: np.full((len(chart), TREATMENTS), 1 / TREATMENTS),
            "memoryless": lambda chart: self.always(self._promise(chart).argmax(1)),
            "no-repeats": self._without_repeats,
        }

    def protocol(self, chart: Chart) -> np.ndarray:
        """The most promising treatment that has not been tried."""
        return self.always((self._promise(chart) * _untried(chart)).argmax(1))

    def _without_repeats(self, chart: Chart) -> np.ndarray:
        weights = self.habits(chart) * _untried(chart)
        return weights / weights.sum(1, keepdims=True)

    def _promise(self, chart: Chart) -> np.ndarray:
        """(B, K) the chance of a response to each treatment, by today's symptoms alone."""
        fit = _symptoms(chart) @ self.profiles.T - (self.profiles**2).sum(1) / 2
        return softmax(fit / (OWN_SD**2 + self.noise**2), axis=1) @ self.responding


def _symptoms(chart: Chart) -> np.ndarray:
    return chart.latest[:, -len(SYMPTOMS) :] - TYPICAL_SCORE


def _untried(chart: Chart) -> np.ndarray:
    untried = np.ones((len(chart), TREATMENTS), dtype=bool)
    np.put_along_axis(untried, chart.actions, False, axis=1)
    return untried
