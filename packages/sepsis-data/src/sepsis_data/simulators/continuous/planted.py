"""Invented clinicians, doses and outcomes, on top of the feature courses of any cohort."""

from typing import Any

import numpy as np

from sepsis_data.cohort import Cohort
from sepsis_data.simulators.continuous.chart import Chart
from sepsis_data.simulators.continuous.courses import Courses, Rank
from sepsis_data.simulators.continuous.dosing import DRUGS
from sepsis_data.simulators.continuous.silent import SilentWorld
from sepsis_data.simulators.continuous.world import SYNTHETIC, fate
from sepsis_data.simulators.process import Fate, Patients

COPIED = "Their features are copied from another cohort, and are as private as that one."
DRIVERS = 5
TYPICAL_STEPS = 9  # Effects are scaled so that a stay gathers as much as one of this length.


class Planted(SilentWorld):
    """Each stay follows the course of a real one, drawn with replacement, whatever it is given.

    A few features make up a severity, which drives the doses and the outcome. The ratio of two
    says who gains from fluid, and another who gains from the vasopressor.

    Args:
        cohort: Gives the courses.
        noise: The SD of an error that is added to each feature, in that feature's SDs.
        structure: The seed of which features matter, the effects, and the clinicians' habits.
        twin: As for any continuous world.
    """

    kind = "planted"
    caveats = (SYNTHETIC, COPIED)

    def __init__(
        self, cohort: Cohort, noise: float = 0.0, structure: int = 0, twin: str = ""
    ) -> None:
        self.courses = Courses(cohort, ["comorbidity", "action", *DRUGS])
        self.features = [*self.courses.features, "comorbidity"]
        self.static, self.units = [*self.courses.static, "comorbidity"], self.courses.units
        self.horizon = int(self.courses.lengths.max())
        self.step_hours = cohort.settings.get("step_hours")
        super().__init__(noise, structure, twin)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"courses_digest": self.courses.digest}

    def draw_structure(self, rng: np.random.Generator) -> None:
        super().draw_structure(rng)
        latest, usable = self.courses.latest, self.courses.usable
        pace = TYPICAL_STEPS / self.courses.lengths.mean()
        self.benefit, self.overdose = pace * self.benefit, pace * self.overdose
        self.spreads = np.ma.masked_invalid(latest).std(0).filled(0)
        self.drivers, self.pair = rng.permutation(usable)[:DRIVERS], rng.permutation(usable)[:2]
        self.ranks = [Rank(latest[:, place]) for place in self.drivers]
        self.weights = rng.choice([-1, 1], len(self.drivers)) * rng.uniform(0.5, 1, len(self.ranks))
        self.weights /= (self._scores(latest) @ self.weights).std()
        # A ratio needs positive terms, so a feature that reaches 0 is lifted clear of it.
        lowest = np.nanmin(latest[:, self.pair], axis=0)
        self.lift = np.where(lowest > 0, 0, self.spreads[self.pair] - lowest)
        self.least = lowest + self.lift
        self.ratio_rank = Rank(self._ratio(latest))
        self.severities = self._scores(latest) @ self.weights
        self.indications = self._indications(latest)

    def admit(self, stays: int, rng: np.random.Generator) -> Patients:
        p, course = super().admit(stays, rng), rng.integers(len(self.courses.firsts), size=stays)
        p.row, p.last_row = self.courses.firsts[course], self.courses.lasts[course]
        return p

    def observe(self, patients: Patients, step: int, rng: np.random.Generator) -> np.ndarray:
        values = self.courses.values[patients.row]
        if self.noise:
            spreads = np.where(np.isin(self.courses.features, self.static), 0, self.spreads)
            values = values + spreads * self.errors(len(spreads), patients, rng).T
        return np.column_stack([values, patients.comorbidity])

    def treat(
        self, patients: Patients, actions: np.ndarray, step: int, rng: np.random.Generator
    ) -> Fate:
        p, risk = patients, 0.7 * self.severities[patients.row]
        self.add_debt(p, actions, *(each[p.row] for each in self.indications))
        leaving = np.where(p.row == p.last_row, np.inf, -np.inf)
        p.row = np.minimum(p.row + 1, p.last_row)
        return fate(p, risk - 6.5, leaving, risk + p.debt - 2)

    def needs(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        scores = self._scores(chart.latest)
        severity = scores @ self.weights
        return 0.15 * severity + 0.08 * scores[:, -1], 0.1 + 0.3 * severity

    def apparent_indications(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        return self._indications(chart.latest)

    def _indications(self, latest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ratio = self.ratio_rank(self._ratio(latest))
        sign = np.sign(self.weights[0]) * self.ranks[0](latest[:, self.drivers[0]])
        return np.tanh(1.5 * ratio + 1), np.tanh(1.5 * sign + 0.8)

    def _scores(self, latest: np.ndarray) -> np.ndarray:
        columns = latest[:, self.drivers].T
        return np.column_stack([rank(each) for rank, each in zip(self.ranks, columns, strict=True)])

    def _ratio(self, latest: np.ndarray) -> np.ndarray:
        return np.divide(*np.maximum(latest[:, self.pair] + self.lift, self.least).T)
