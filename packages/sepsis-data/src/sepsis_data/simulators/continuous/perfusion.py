"""Low pressure injures the organs. Fluid restores it, and floods a weak heart some steps later."""

import numpy as np
from scipy.special import expit

from sepsis_data.simulators.continuous.chart import Chart
from sepsis_data.simulators.continuous.dosing import LITRES, RATES, DosingWorld, levels
from sepsis_data.simulators.continuous.panel import Panel
from sepsis_data.simulators.continuous.world import around, fate
from sepsis_data.simulators.process import Fate, Patients

SIGNS = {
    "comorbidity": "", "ejection_fraction": "%", "map": "mmHg", "heart_rate": "/min",
    "cvp": "mmHg", "spo2": "%", "urine": "mL", "lactate": "mmol/L", "fluid_total": "mL",
}  # fmt: skip
SAFE_PRESSURE = 68


class Perfusion(DosingWorld):
    """Vessels are slack and short of fluid. Laboratory values go stale between measurements."""

    kind = "perfusion"
    static = ("comorbidity", "ejection_fraction")
    placebo = (2, 1)

    def draw_structure(self, rng: np.random.Generator) -> None:
        super().draw_structure(rng)
        self.panel = Panel(int(rng.integers(22, 29)), factors=4, stale=1, rng=rng)
        self.features, self.units = [*SIGNS, *self.panel.names], SIGNS | self.panel.units
        self.squeeze = around(rng, 15)[0] * RATES / (RATES + 0.1)  # In mmHg, at each level.
        self.ischaemia, self.flooding, self.toxicity = around(rng, 0.018, 0.075, 0.33)

    def admit(self, stays: int, rng: np.random.Generator) -> Patients:
        p = super().admit(stays, rng)
        p.ejection_fraction = 15 + 55 * rng.beta(4, 2, stays)
        p.slackness, p.deficit = rng.lognormal(0, 0.45, stays), rng.normal(0.8, 0.7, stays)
        p.injury, p.recovery = rng.exponential(0.4, stays), rng.uniform(0.86, 1.0, stays)
        p.oedema, p.support, p.fluid_total = np.zeros((3, stays))
        p.lactate = np.full(stays, np.nan)
        self.panel.admit(p, rng)
        return p

    def observe(self, patients: Patients, step: int, rng: np.random.Generator) -> np.ndarray:
        p, errors = patients, self.errors(6, patients, rng)
        is_due = (step == 0) | (rng.random(len(p.injury)) < expit(2 * p.injury - 1.5))
        lactate = 1.1 * np.exp((0.6 * p.injury + 0.2 * p.slackness + 0.2 * errors[5]).clip(max=3))
        p.lactate = np.where(is_due, lactate, p.lactate)
        signs = [
            p.comorbidity,
            p.ejection_fraction,
            _pressure(p) + 3.5 * errors[0],
            80 + 10 * p.slackness + 6 * np.tanh(p.deficit) + 7 * errors[1],
            (10 - 8 * np.tanh(p.deficit / 2.5) + 1.2 * errors[2]).clip(min=0),
            (97 - 9 * np.tanh(p.oedema / 3) + 1.5 * errors[3]).clip(max=100),
            260 * np.exp(-0.5 * p.injury - 0.3 * np.tanh(p.deficit) + 0.5 * errors[4]),
            p.lactate,
            p.fluid_total,
        ]
        factors = [2 * p.injury - 1, 2 * p.slackness - 1.6, p.deficit, p.oedema]
        return np.column_stack([*signs, self.panel.measure(p, factors, self.noise, rng)])

    def treat(
        self, patients: Patients, actions: np.ndarray, step: int, rng: np.random.Generator
    ) -> Fate:
        p, (fluid, vasopressor) = patients, self.felt(actions)
        luck = rng.standard_normal((3, len(actions)))
        p.fluid_total = p.fluid_total + 1000 * LITRES[levels(actions)[0]]
        p.deficit = 0.93 * p.deficit + 0.14 * p.slackness - 0.8 * LITRES[fluid] + 0.1 * luck[0]
        p.support = self.squeeze[vasopressor]
        excess = (-p.deficit - _reserve(p.ejection_fraction)).clip(min=0)
        p.oedema = 0.75 * p.oedema + 0.25 * excess
        harm = self.ischaemia * (SAFE_PRESSURE - _pressure(p)).clip(min=0)
        harm += self.flooding * p.oedema + self.toxicity * RATES[vasopressor] ** 2
        p.injury = (0.93 * p.injury + harm + 0.04 * luck[1]).clip(min=0)
        p.slackness = p.slackness * p.recovery * np.exp(0.12 * luck[2])
        leaving = min(step - 4, 0) - 0.5 - 1.8 * p.slackness - p.injury
        return fate(p, 1.6 * p.injury - 6.6, leaving, 1.6 * p.injury - 2.75)

    def needs(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        low, lactate = (72 - chart.value("map")) / 10, np.log(chart.value("lactate") / 1.8)
        fluid = 0.2 * low + 0.25 * lactate + 0.03 * (9 - chart.value("cvp")) - 0.02 * chart.step
        return fluid + 0.15, 0.5 * low + 0.3 * lactate

    def protocol(self, chart: Chart) -> np.ndarray:
        """Fill as far as the heart allows, and add the vasopressor that the pressure then needs."""
        room = 10 + 2 * _reserve(chart.value("ejection_fraction")) - chart.value("cvp")
        last = levels(chart.actions[:, -1])[1] if chart.step else 0
        shortfall = SAFE_PRESSURE + 3 - chart.value("map") + self.squeeze[last]
        return self.dosed(np.digitize(room, [-1, 0.5, 2]), np.digitize(shortfall, self.squeeze[:3]))


def _pressure(p: Patients) -> np.ndarray:
    return 86 - 42 * np.tanh(p.slackness / 3) - 9 * np.tanh(p.deficit.clip(min=-0.2)) + p.support


def _reserve(ejection_fraction: np.ndarray) -> np.ndarray:
    """The litres beyond normal that the heart can take."""
    return (ejection_fraction - 45) / 35
