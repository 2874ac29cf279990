"""Worlds in which fluid and a vasopressor are dosed every four hours, at five levels each."""

from abc import abstractmethod

import numpy as np

from sepsis_data.simulators.continuous.chart import Chart, Rule
from sepsis_data.simulators.continuous.world import ContinuousWorld, around, comorbidity_in_sds
from sepsis_data.simulators.logs import Drug

DRUGS = {
    "fluid": Drug([0, 80, 250, 500, 1000], [150, 350, 700], "mL"),
    "vasopressor": Drug([0, 0.05, 0.12, 0.25, 0.55], [0.08, 0.18, 0.4], "mcg/kg/min"),
}
LEVELS = np.arange(5)
LITRES, RATES = np.array(DRUGS["fluid"].doses) / 1000, np.array(DRUGS["vasopressor"].doses)
# The log-odds of each level of each drug against none, for a patient of average need.
POPULARITY = np.array([[0, 0.2, 0.1, -0.3, -0.9], [0, -1.1, -1.4, -1.9, -2.6]])
COMORBIDITY_NEED = 0.16


class DosingWorld(ContinuousWorld):
    """An action is 5 x fluid level + vasopressor level."""

    horizon = 18
    step_hours: float | None = 4
    drugs = DRUGS
    action_grid = dict.fromkeys(DRUGS, len(LEVELS))
    placebo = (1, 0)  # The levels that a null twin's patients respond to, whatever they are given.

    @property
    def n_actions(self) -> int:
        return len(LEVELS) ** 2

    @abstractmethod
    def needs(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        """For each drug, what the signs add to the log-odds of any level over the one below."""

    def draw_structure(self, rng: np.random.Generator) -> None:
        self.popularity = POPULARITY + rng.normal(0, 0.12, POPULARITY.shape)
        self.zeal, self.inertia = around(rng, 1.15, 1.15), around(rng, 0.9, 1.7)

    def habits(self, chart: Chart, unlogged: np.ndarray | float = 0.0) -> np.ndarray:
        return _joint(*self._usual_levels(chart, unlogged))

    def simple_rules(self) -> dict[str, Rule]:
        return {
            "no-drugs": lambda chart: self.always(np.zeros(len(chart), dtype=int)),
            "less-fluid": lambda chart: self._shifted(chart, -1, 0),
            "more-fluid": lambda chart: self._shifted(chart, 1, 0),
            "no-vasopressor": lambda chart: self._shifted(chart, 0, -len(LEVELS)),
        }

    def dosed(self, fluid: np.ndarray, vasopressor: np.ndarray) -> np.ndarray:
        """(B, K) the policy that gives these levels."""
        return self.always(len(LEVELS) * fluid + vasopressor)

    def felt(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels of fluid and of vasopressor that the body responds to."""
        if self.is_null:
            return np.full_like(actions, self.placebo[0]), np.full_like(actions, self.placebo[1])
        return levels(actions)

    def _usual_levels(self, chart: Chart, unlogged: np.ndarray | float = 0.0) -> np.ndarray:
        """(drugs, levels, B) probabilities. The last dose draws the next towards it."""
        burden = COMORBIDITY_NEED * (comorbidity_in_sds(chart) + unlogged)
        needs = self.zeal[:, None] * np.array(self.needs(chart)) + burden
        log_odds = self.popularity[..., None] + LEVELS[:, None] * needs.clip(-3, 3)[:, None]
        if chart.step:
            pull = np.eye(len(LEVELS)) - 0.25 * np.abs(LEVELS - LEVELS[:, None])
            for drug, last in enumerate(levels(chart.actions[:, -1])):
                log_odds[drug] += self.inertia[drug] * pull[:, last]
        odds = np.exp(log_odds)
        return odds / odds.sum(1, keepdims=True)

    def _shifted(self, chart: Chart, *shifts: int) -> np.ndarray:
        moves = (np.eye(len(LEVELS))[(LEVELS + by).clip(0, LEVELS[-1])].T for by in shifts)
        return _joint(*map(np.matmul, moves, self._usual_levels(chart)))


def levels(actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(actions, len(LEVELS))


def _joint(fluid: np.ndarray, vasopressor: np.ndarray) -> np.ndarray:
    return (fluid[:, None] * vasopressor).reshape(len(LEVELS) ** 2, -1).T
