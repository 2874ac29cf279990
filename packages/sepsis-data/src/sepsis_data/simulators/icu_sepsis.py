"""ICU-Sepsis, the 716-state process that Choudhary, Gupta and Thomas estimated from MIMIC-III."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from sepsis_data.simulators.simulator import Simulator

DEATH = 713  # States from here on are final.
HARSH = 0.05

# The package ships 47 unnamed, normalised columns. Doses and scores are left out.
COLUMNS = {
    "gender": 0, "ventilated": 1, "readmission": 3, "age": 4, "weight": 5, "gcs_total": 6,
    "heart_rate": 7, "sbp": 8, "map": 9, "dbp": 10, "resp_rate": 11, "temperature": 12,
    "fio2": 13, "potassium": 14, "sodium": 15, "chloride": 16, "glucose": 17, "magnesium": 18,
    "calcium": 19, "hemoglobin": 20, "wbc": 21, "platelets": 22, "ptt": 23, "pt": 24, "ph": 25,
    "pao2": 26, "paco2": 27, "base_excess": 28, "bicarbonate": 29, "lactate": 30,
    "pao2_fio2": 34, "spo2": 36, "bun": 37, "creatinine": 38, "ast": 39, "alt": 40,
    "bilirubin_total": 41, "inr": 42,
}  # fmt: skip


def icu_sepsis(noise: float = 0.5, harm: float = 0.0) -> Simulator:
    """An observation is the state's centroid on 38 features, plus noise of this SD.

    An action that MIMIC-III shows 20 times or fewer in a state moves like the mean of the common
    ones there. With `harm`, it first kills with that probability.
    """
    with np.load(_asset("dynamics.npz")) as arrays:
        states = np.arange(len(arrays["d_0"]))
        transitions = arrays["tx_mat"]
        rare = ~common_actions()
        transitions[rare] *= 1 - harm
        transitions[rare, DEATH] += harm
        transitions[DEATH:] = np.eye(len(states))[DEATH:, None]
        return Simulator(
            name="icu-sepsis-harsh" if harm else "icu-sepsis",
            transitions=transitions,
            start=arrays["d_0"],
            live=states < DEATH,
            dead=states == DEATH,
            horizon=500,
            clinicians=arrays["expert_policy"],
            means=arrays["state_cluster_centers"][:, list(COLUMNS.values())],
            features=list(COLUMNS),
            noise=noise,
            action_grid={"fluid": 5, "vasopressor": 5},
        )


def common_actions() -> np.ndarray:
    """(S, K) whether MIMIC-III shows the action more than 20 times in the state."""
    lines = _asset("admissible_actions.txt").read_text().splitlines()[1:]
    return np.array([np.isin(np.arange(25), list(map(int, line.split()))) for line in lines])


def _asset(name: str) -> Path:
    # Importing the package would load gym, so its files are found through its metadata.
    return Path(str(distribution("icu-sepsis").locate_file(f"icu_sepsis/envs/assets/{name}")))
