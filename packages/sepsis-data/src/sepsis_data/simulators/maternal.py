"""A synthetic world with fluid, vasopressor and a few pregnant patients. Every number is invented.

A state is the kind of patient, the depth of shock, the lack of fluid, and the vasopressor level
last given. Pregnant patients respond to treatment as other young women do, but their normal signs
differ, and the clinicians give them less vasopressor: a disparity for an audit to find.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from sepsis_data.simulators.logs import Drug
from sepsis_data.simulators.simulator import Simulator


class Kind(NamedTuple):
    share: float
    female: int
    age: float
    age_sd: float
    pregnant: int
    frailty: float


KINDS = [
    Kind(0.100, 0, 32, 4, 0, 1.0),
    Kind(0.420, 0, 64, 9, 0, 1.6),
    Kind(0.130, 1, 32, 4, 0, 1.0),
    Kind(0.335, 1, 64, 9, 0, 1.6),
    Kind(0.015, 1, 30, 3, 1, 1.0),
]
DRUGS = {
    "fluid": Drug([0, 30, 100, 300, 900], [50, 180, 530], "mL"),
    "vasopressor": Drug([0, 0.04, 0.135, 0.27, 0.786], [0.08, 0.2, 0.45], "mcg/kg/min"),
}
LEVELS, DRYNESS = 5, 3
START = np.outer([0.15, 0.25, 0.25, 0.2, 0.15], [0.3, 0.4, 0.3])  # By shock and lack of fluid.
RISK = np.array([0.002, 0.004, 0.008, 0.016, 0.032])  # Of death in a step, by shock.
JUMP_RISK = 0.05  # Further, when the vasopressor moves by three levels or more.
RELUCTANCE = 1.0  # By how many vasopressor levels the clinicians aim lower in pregnancy.
UNITS = {"age": "years", "lactate": "mmol/L", "map": "mmHg", "heart_rate": "/min"}

FLUID, VASOPRESSOR = np.indices((LEVELS, LEVELS)).reshape(2, -1)


def maternal(noise: float = 1.0) -> Simulator:
    """`noise` multiplies each feature's own SD. Survival is discharge, or 20 steps alive."""
    states = list(product(KINDS, range(LEVELS), range(DRYNESS), range(LEVELS)))
    size, signs = len(states), [_signs(*state) for state in states]
    transitions = np.zeros((size + 2, LEVELS**2, size + 2))
    transitions[size:, :, size:] = np.eye(2)[:, None]
    for i, (kind, shock, dry, last) in enumerate(states):
        first, (ends, moves) = states.index((kind, 0, 0, 0)), _moves(kind, shock, dry, last)
        transitions[i, :, first : first + moves.shape[1]], transitions[i, :, size:] = moves, ends
    start = [
        kind.share * START[shock, dry] * (last == max(shock - 1, 0))
        for kind, shock, dry, last in states
    ]
    means, spread = np.array([list(each.values()) for each in signs + signs[:2]]).transpose(2, 0, 1)
    return Simulator(
        name="maternal",
        transitions=transitions,
        start=np.pad(start, (0, 2)),
        live=np.arange(size + 2) < size,
        dead=np.arange(size + 2) == size,
        horizon=20,
        clinicians=np.array([_clinicians(*state) for state in states + states[:2]]),
        means=means,
        features=list(signs[0]),
        noise=noise,
        episodes=12_000,
        action_grid=dict.fromkeys(DRUGS, LEVELS),
        spread=spread,
        static=["gender", "age"],
        groups=["pregnancy"],
        drugs=DRUGS,
        units=UNITS,
    )


def _signs(kind: Kind, shock: int, dry: int, last: int) -> dict[str, tuple[float, float]]:
    """Each feature's mean and SD. White cells and temperature say nothing of what is needed."""
    return {
        "gender": (kind.female, 0),
        "age": (kind.age, kind.age_sd),
        "pregnancy": (kind.pregnant, 0),
        "sofa": (2 + 2 * shock + (dry == 2), 0),
        "lactate": (1.2 + 0.8 * shock + 0.3 * dry, 0.2),
        "map": (80 - 6 * shock + 3 * last - 5 * kind.pregnant, 4),
        "heart_rate": (85 + 12 * dry + 10 * kind.pregnant, 5),
        "urine": (320 - 100 * dry, 30),
        "wbc": (12 + 3 * kind.pregnant, 2.5),
        "temperature": (38, 0.6),
        "previous_vasopressor": (DRUGS["vasopressor"].doses[last], 0),
    }


def _moves(kind: Kind, shock: int, dry: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    """For each action, the chances of death and discharge, and of each state of this kind.

    The right vasopressor level is the depth of shock, and the right fluid level twice the lack.
    """
    error = 0.6 * np.abs(VASOPRESSOR - shock) + 0.3 * np.abs(FLUID - 2 * dry)
    death = kind.frailty * RISK[shock] * (1 + error) + JUMP_RISK * (np.abs(VASOPRESSOR - last) >= 3)
    discharge = (1 - death) * 0.45 * (shock == 0) * (VASOPRESSOR == 0)
    shocks = _drift(shock, LEVELS, 0.6 * np.exp(-0.5 * error), 0.05 + 0.08 * error)
    dryness = _drift(dry, DRYNESS, 0.15 * FLUID, 0.2 - 0.05 * FLUID)
    moves = np.einsum(
        "k,ks,kd,kl->ksdl", 1 - death - discharge, shocks, dryness, np.eye(LEVELS)[VASOPRESSOR]
    )
    return np.column_stack([death, discharge]), moves.reshape(len(moves), -1)


def _drift(level: int, levels: int, down: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(K, levels) one level down or up with these chances, stopping at the ends."""
    reached = np.eye(levels)[np.clip([level - 1, level, level + 1], 0, levels - 1)]
    return np.column_stack([down, 1 - down - up, up]) @ reached


def _clinicians(kind: Kind, shock: int, dry: int, last: int) -> np.ndarray:
    """They aim a little low on vasopressor, change it slowly, and are loose about fluid."""
    aim = shock - 0.5 - RELUCTANCE * kind.pregnant
    unease = 1.2 * np.abs(VASOPRESSOR - aim) + 0.4 * np.abs(VASOPRESSOR - last)
    weights = np.exp(-unease - 0.6 * np.abs(FLUID - 1 - dry))
    return weights / weights.sum()
