"""Fluid helps or harms by the ratio of urea to creatinine, and no sign ever shows it."""

import numpy as np

from sepsis_data.simulators.continuous.chart import Chart
from sepsis_data.simulators.continuous.panel import Panel
from sepsis_data.simulators.continuous.silent import SilentWorld
from sepsis_data.simulators.continuous.world import fate
from sepsis_data.simulators.process import Fate, Patients

SIGNS = {
    "comorbidity": "", "age": "years", "map": "mmHg", "heart_rate": "/min", "urine": "mL",
    "lactate": "mmol/L", "bun": "mg/dL", "creatinine": "mg/dL",
}  # fmt: skip


class Kidneys(SilentWorld):
    """The illness runs its own course, with sudden setbacks. Gaps are stale values or NaN."""

    kind = "kidneys"
    static = ("comorbidity", "age")

    def draw_structure(self, rng: np.random.Generator) -> None:
        super().draw_structure(rng)
        self.panel = Panel(int(rng.integers(19, 27)), factors=3, stale=0.5, rng=rng)
        self.features, self.units = [*SIGNS, *self.panel.names], SIGNS | self.panel.units
        self.turning_ratio, self.turning_pressure = rng.uniform(15, 17), rng.uniform(75, 79)

    def admit(self, stays: int, rng: np.random.Generator) -> Patients:
        p = super().admit(stays, rng)
        p.age = 18 + 77 * rng.beta(4, 2.5, stays)
        p.illness, p.failure, p.dryness, p.tone = rng.standard_normal((4, stays))
        p.renal_labs = np.zeros((stays, 2))
        self.panel.admit(p, rng)
        return p

    def observe(self, patients: Patients, step: int, rng: np.random.Generator) -> np.ndarray:
        p, errors = patients, self.errors(6, patients, rng)
        creatinine = 1.3 * np.exp(0.6 * p.failure)
        renal_labs = np.c_[creatinine * _ratio(p), creatinine] * np.exp(0.06 * errors[4:].T)
        is_due = (step == 0) | (rng.random(len(p.age)) < 0.5 + 0.3 * np.tanh(p.failure))
        p.renal_labs = np.where(is_due[:, None], renal_labs, p.renal_labs)
        signs = [
            p.comorbidity,
            p.age,
            _pressure(p) + 4 * errors[0],
            92 + 9 * p.illness + 8 * errors[1],
            220 * np.exp(-0.45 * p.failure - 0.2 * p.illness + 0.5 * errors[2]),
            1.8 * np.exp(0.45 * p.illness + 0.25 * errors[3]),
            p.renal_labs,
        ]
        labs = self.panel.measure(p, [p.illness, p.failure, p.tone], self.noise, rng)
        return np.column_stack([*signs, labs])

    def treat(
        self, patients: Patients, actions: np.ndarray, step: int, rng: np.random.Generator
    ) -> Fate:
        p, luck = patients, rng.standard_normal((4, len(actions)))
        self.add_debt(p, actions, *self._indications(_ratio(p), _pressure(p)))
        setback = rng.exponential(1.2, len(actions)) * (rng.random(len(actions)) < 0.04)
        p.illness = 0.92 * p.illness - 0.08 + 0.25 * luck[0] + setback
        p.failure = 0.96 * p.failure + 0.06 * p.illness + 0.12 * luck[1]
        p.dryness, p.tone = 0.97 * p.dryness + 0.24 * luck[2], 0.8 * p.tone + 0.6 * luck[3]
        risk = 0.7 * p.illness + 0.3 * p.failure + 0.02 * (p.age - 65)
        return fate(p, risk - 6, min(step - 5, 0) - 2.6 - p.illness, risk + p.debt - 1.9)

    def needs(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        low, lactate = (74 - chart.value("map")) / 10, np.log(chart.value("lactate") / 1.8)
        oliguria = np.log(220 / chart.value("urine"))
        return 0.1 + 0.2 * oliguria + 0.3 * lactate, 0.1 + 0.35 * low + 0.25 * lactate

    def apparent_indications(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        return self._indications(chart.value("bun") / chart.value("creatinine"), chart.value("map"))

    def _indications(
        self, ratio: np.ndarray, pressure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        fluid = np.tanh(4 * np.log(ratio / self.turning_ratio))
        return fluid, np.tanh((self.turning_pressure - pressure) / 6)


def _ratio(p: Patients) -> np.ndarray:
    return 19 * np.exp(0.35 * p.dryness)


def _pressure(p: Patients) -> np.ndarray:
    return 74 - 6 * p.illness + 6 * p.tone
