"""Laboratory values that echo a world's hidden factors, and are measured more often in the sick."""

import numpy as np
from scipy.special import expit

from sepsis_data.simulators.process import Patients

# The typical value, the SD of its logarithm, and the unit.
LABS = {
    "sodium": (139, 0.03, "mmol/L"), "potassium": (4.1, 0.12, "mmol/L"),
    "chloride": (104, 0.05, "mmol/L"), "bicarbonate": (23, 0.18, "mmol/L"),
    "calcium": (8.3, 0.08, "mg/dL"), "magnesium": (2.0, 0.15, "mg/dL"),
    "phosphate": (3.4, 0.3, "mg/dL"), "glucose": (135, 0.3, "mg/dL"),
    "hemoglobin": (10.3, 0.16, "g/dL"), "wbc": (11.5, 0.5, "10^9/L"),
    "platelets": (190, 0.5, "10^9/L"), "albumin": (2.9, 0.18, "g/dL"),
    "bilirubin_total": (0.9, 0.9, "mg/dL"), "ast": (50, 1.0, "U/L"), "alt": (36, 0.95, "U/L"),
    "alp": (95, 0.55, "U/L"), "ldh": (290, 0.55, "U/L"), "ck": (160, 1.1, "U/L"),
    "troponin": (0.06, 1.2, "ng/mL"), "inr": (1.35, 0.22, ""), "ptt": (35, 0.28, "s"),
    "fibrinogen": (370, 0.4, "mg/dL"), "ferritin": (420, 0.9, "ng/mL"),
    "pao2": (100, 0.3, "mmHg"), "paco2": (40, 0.18, "mmHg"), "anion_gap": (13, 0.24, "mmol/L"),
    "lipase": (45, 0.9, "U/L"), "d_dimer": (1.8, 0.85, "mg/L"),
}  # fmt: skip


class Panel:
    """Some of `LABS`, each with its own loadings and its own rate of measurement.

    Args:
        size: How many.
        factors: The number of hidden factors that they echo.
        stale: The share of them that keep their last value when not measured. The rest are NaN.
        rng: Draws the structure.
    """

    def __init__(self, size: int, factors: int, stale: float, rng: np.random.Generator) -> None:
        self.names = [list(LABS)[i] for i in np.sort(rng.permutation(len(LABS))[:size])]
        self.units = {name: LABS[name][2] for name in self.names if LABS[name][2]}
        self.typical, self.spread = np.array([LABS[name][:2] for name in self.names], "f").T
        loadings = rng.normal(0, 0.45, (factors, size)) * (rng.random((factors, size)) < 0.6)
        self.loadings, self.kinship = loadings.astype("f"), rng.normal(0, 0.25, (4, size))
        self.eagerness, self.is_stale = (
            rng.uniform(-1, 2, size).astype("f"),
            rng.random(size) < stale,
        )

    def admit(self, patients: Patients, rng: np.random.Generator) -> None:
        shape = len(patients.frailty), len(self.names)
        shared = rng.standard_normal((shape[0], len(self.kinship))) @ self.kinship
        patients.own_labs = (shared + 0.5 * rng.standard_normal(shape)).astype("f")
        patients.labs = np.full(shape, np.nan, dtype="f")

    def measure(
        self,
        patients: Patients,
        factors: list[np.ndarray],
        noise: float,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """(B, size) values. The factors are in SDs, and the first is how sick the patient is."""
        hidden, shape = np.array(factors, "f").T.clip(-4, 4), patients.labs.shape
        errors = 0.35 * noise * rng.standard_normal(shape, dtype="f")
        scores = (hidden @ self.loadings + patients.own_labs + errors).clip(-6, 6)
        is_due = rng.random(shape, dtype="f") < expit(self.eagerness + hidden[:, :1])
        unmeasured = np.where(self.is_stale, patients.labs, np.nan)
        patients.labs = np.where(is_due, self.typical * np.exp(self.spread * scores), unmeasured)
        return patients.labs
