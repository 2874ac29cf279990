"""Invented ICU days, on which steroids help one kind of patient and harm the other.

Every number here is made up, to check methods against a known answer. None is evidence on steroids.
"""

import numpy as np

from sepsis_data.simulators.logs import Drug
from sepsis_data.simulators.simulator import Simulator

HYDROCORTISONE = Drug(doses=[0, 50, 200, 300, 400], edges=[100, 200, 300], unit="mg")
SYNTHETIC = (
    "These patients are synthetic, and the effects of steroids on them are invented. Nothing here "
    "is evidence on whom to treat."
)
RESPONDERS = 0.35
FIRST_SEVERITY = [0.15, 0.3, 0.27, 0.2, 0.08]
SHOCK = 3  # The severity from which a patient is in septic shock.

# What a day at each dose adds to the log-odds of improving, and takes from those of worsening.
BENEFIT = np.array([[0, -0.15, -0.3, -0.45, -0.6], [0, 0.35, 0.7, 0.5, 0.2]])
UNTREATED = np.array([[0.35, -0.4], [-0.1, -0.05]])  # Those two log-odds, against no change.

# The clinicians go by severity alone, so the sickest are treated most.
TREATED = np.array([0.2, 0.35, 0.5, 0.75, 0.85])
DOSE_SHARES = [0.35, 0.3, 0.2, 0.15]

# Mean, change for each level of severity, change in responders, SD and unit.
SIGNS = {
    "heart_rate": (82, 8, 0, 9, "bpm"),
    "map": (86, -6, 0, 5, "mmHg"),
    "lactate": (1.0, 0.7, 0, 0.2, "mmol/L"),
    "sofa": (4, 2.5, 0, 0.8, ""),
    "crp": (100, 0, 90, 22, "mg/L"),
    "temperature": (37.3, 0, 0.7, 0.5, "\N{DEGREE SIGN}C"),
    "wbc": (12, 0, 3, 2.5, "10^9/L"),
    "sodium": (139, 0, 0, 4, "mmol/L"),
    "glucose": (140, 0, 0, 25, "mg/dL"),
    "platelets": (210, 0, 0, 45, "10^9/L"),
    "age": (62, 0, 0, 9, "years"),
}


def steroids(noise: float = 1.0) -> Simulator:
    """A state is whether the patient responds, and a severity from 0 to 4. A step is a day.

    Responders show more inflammation, and do best on 101 to 200 mg. Every dose harms the others.
    `noise` multiplies each feature's own SD.
    """
    responds, severity = np.indices((2, len(FIRST_SEVERITY))).reshape(2, -1)
    base, by_severity, by_response, sd = np.array([each[:4] for each in SIGNS.values()]).T
    signs = base + np.outer(severity, by_severity) + np.outer(responds, by_response)
    treated = TREATED[severity, None]
    states = np.arange(len(severity) + 2)
    return Simulator(
        name="steroids",
        transitions=_transitions(responds, severity),
        start=_with_ends(np.kron([1 - RESPONDERS, RESPONDERS], FIRST_SEVERITY)),
        live=states < len(severity),
        dead=states == states[-1],
        horizon=90,
        clinicians=_with_ends(np.hstack([1 - treated, treated * DOSE_SHARES]), 0.2),
        means=_with_ends(np.column_stack([signs, severity >= SHOCK, responds])),
        features=[*SIGNS, "septic_shock", "steroid_responder"],
        noise=noise,
        episodes=10_000,
        action_grid={"steroid": len(HYDROCORTISONE.doses)},
        spread=np.append(sd, [0, 0]),
        static=["age"],
        groups=["septic_shock", "steroid_responder"],
        drugs={"steroid": HYDROCORTISONE},
        units={name: each[4] for name, each in SIGNS.items() if each[4]},
        step_hours=24,
        caveats=[SYNTHETIC],
    )


def _transitions(responds: np.ndarray, severity: np.ndarray) -> np.ndarray:
    """Severity moves by one level at most. Below the lowest is discharge, above the top death."""
    states = np.arange(len(severity))
    discharge, death = len(states), len(states) + 1
    better = np.where(severity == 0, discharge, states - 1)
    worse = np.where(severity == severity.max(), death, states + 1)
    log_odds = np.pad(UNTREATED[:, None] + BENEFIT[..., None] * [1, -1], [(0, 0), (0, 0), (0, 1)])
    odds = np.exp(log_odds)[responds]
    chances = odds / odds.sum(-1, keepdims=True)
    moves = np.eye(death + 1)[np.column_stack([better, worse, states])]
    ends = np.eye(death + 1)[discharge:, None].repeat(BENEFIT.shape[1], axis=1)
    return np.concatenate([chances @ moves, ends])


def _with_ends(by_live_state: np.ndarray, value: float = 0.0) -> np.ndarray:
    """Add the rows of discharge and death."""
    return np.concatenate([by_live_state, np.full((2, *by_live_state.shape[1:]), value)])
