"""Effects that leave no trace in any feature, and show only in who dies in the end."""

from abc import abstractmethod

import numpy as np

from sepsis_data.simulators.continuous.chart import Chart
from sepsis_data.simulators.continuous.dosing import LEVELS, DosingWorld
from sepsis_data.simulators.continuous.world import around
from sepsis_data.simulators.process import Patients

STRENGTH = LEVELS / LEVELS[-1]


class SilentWorld(DosingWorld):
    """Each dose adds to a debt of log-odds, or pays some off, by how well it suits the patient."""

    @abstractmethod
    def apparent_indications(self, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
        """For each drug, how well the log says that it suits each patient, from -1 to 1."""

    def draw_structure(self, rng: np.random.Generator) -> None:
        super().draw_structure(rng)
        self.benefit, self.overdose = around(rng, 0.11, 0.11), around(rng, 0.07, 0.045)

    def admit(self, stays: int, rng: np.random.Generator) -> Patients:
        patients = super().admit(stays, rng)
        patients.debt = np.zeros(stays)
        return patients

    def protocol(self, chart: Chart) -> np.ndarray:
        """The doses that would be best if the log were exact."""
        indications = enumerate(self.apparent_indications(chart))
        return self.dosed(*(self._harm(*each, LEVELS[:, None]).argmin(0) for each in indications))

    def add_debt(self, patients: Patients, actions: np.ndarray, *indications: np.ndarray) -> None:
        harms = map(self._harm, range(len(self.drugs)), indications, self.felt(actions))
        patients.debt = patients.debt + sum(harms)

    def _harm(self, drug: int, indication: np.ndarray, level: np.ndarray) -> np.ndarray:
        strength = STRENGTH[level]
        return self.overdose[drug] * strength**2 - self.benefit[drug] * indication * strength
