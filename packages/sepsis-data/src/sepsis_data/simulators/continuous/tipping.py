"""Patients on a ridge, who recover or tip over. Which drug helps depends on their phenotype."""

import numpy as np

from sepsis_data.simulators.continuous.chart import Chart
from sepsis_data.simulators.continuous.dosing import LEVELS, DosingWorld
from sepsis_data.simulators.continuous.panel import Panel
from sepsis_data.simulators.continuous.world import around, fate
from sepsis_data.simulators.process import Fate, Patients

SIGNS = {
    "comorbidity": "", "map": "mmHg", "heart_rate": "/min", "resp_rate": "/min", "sofa": "",
    "lactate": "mmol/L", "temperature": "\N{DEGREE SIGN}C", "crp": "mg/L",
}  # fmt: skip
CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])  # Of temperature and CRP, by phenotype.


class Tipping(DosingWorld):
    """Four phenotypes gain from fluid, the vasopressor, both or neither.

    The best dose is a middling one, and the highest harms all. What is not measured is NaN.
    """

    kind = "tipping"
    static = ("comorbidity",)
    placebo = (1, 0)

    def draw_structure(self, rng: np.random.Generator) -> None:
        super().draw_structure(rng)
        self.panel = Panel(int(rng.integers(17, 24)), factors=3, stale=0, rng=rng)
        self.features, self.units = [*SIGNS, *self.panel.names], SIGNS | self.panel.units
        self.shares = rng.dirichlet([30] * len(CORNERS))
        gains = rng.permutation(CORNERS > 0)[..., None]
        peaks = rng.uniform(1.6, 1.95, (len(CORNERS), 2, 1))
        sizes = around(rng, 0.04, 0.055)[:, None]
        # (phenotypes, drugs, levels) how far a dose pushes towards recovery.
        self.push = sizes * np.where(gains, 1 - (LEVELS / peaks - 1) ** 2, -0.03 * LEVELS**2)
        [self.steepness] = around(rng, 0.16)

    def admit(self, stays: int, rng: np.random.Generator) -> Patients:
        p = super().admit(stays, rng)
        p.phenotype = rng.choice(len(CORNERS), stays, p=self.shares)
        p.markers = CORNERS[p.phenotype] + 0.45 * rng.standard_normal((stays, 2))
        p.severity = rng.normal(-0.47, 0.65, stays)
        self.panel.admit(p, rng)
        return p

    def observe(self, patients: Patients, step: int, rng: np.random.Generator) -> np.ndarray:
        p, errors = patients, self.errors(7, patients, rng)
        is_due = rng.random((2, len(p.severity))) < 0.5 + 0.4 * np.tanh(p.severity + 0.5)
        lactate = 2.1 * np.exp(0.5 * p.severity + 0.22 * errors[4])
        crp = 90 * np.exp(0.6 * p.markers[:, 1] + 0.15 * errors[6])
        signs = [
            p.comorbidity,
            70 - 7 * p.severity + 5 * errors[0],
            98 + 10 * p.severity + 8 * errors[1],
            22 + 3 * p.severity + 2.5 * errors[2],
            (8 + 3 * p.severity + 1.2 * errors[3]).round().clip(0, 24),
            np.where(is_due[0], lactate, np.nan),
            37.6 + 0.7 * p.markers[:, 0] + 0.25 * errors[5],
            np.where(is_due[1] | (step == 0), crp, np.nan),
        ]
        labs = self.panel.measure(p, [p.severity + 0.5, *p.markers.T], self.noise, rng)
        return np.column_stack([*signs, labs])

    def treat(
        self, patients: Patients, actions: np.ndarray, step: int, rng: np.random.Generator
    ) -> Fate:
        p, (fluid, vasopressor) = patients, self.felt(actions)
        push = self.push[p.phenotype, 0, fluid] + self.push[p.phenotype, 1, vasopressor]
        slide = self.steepness * np.tanh(2 * p.severity) - 0.04 * p.severity - 0.03
        p.severity = p.severity + slide - push + 0.2 * rng.standard_normal(len(actions))
        return fate(p, 1.6 * p.severity - 5.2, -2.2 * p.severity - 5, 1.1 * p.severity - 1.7)

    def needs(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        sofa, lactate = (chart.value("sofa") - 6) / 3, np.log(chart.value("lactate", 1.5) / 1.5)
        falling = -chart.change("map") / 10
        return 0.15 * sofa + 0.2 * lactate, 0.2 * sofa + 0.03 * (
            74 - chart.value("map")
        ) + 0.1 * falling

    def protocol(self, chart: Chart) -> np.ndarray:
        """Tell the phenotype by temperature and CRP, and give its best doses."""
        phenotype = 2 * (chart.value("temperature") > 37.6) + (chart.value("crp") > 90)
        return self.dosed(*self.push.argmax(2)[phenotype].T)
