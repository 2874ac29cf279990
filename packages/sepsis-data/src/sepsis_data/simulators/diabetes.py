"""The sepsis simulator of Oberst and Sontag, in its corrected form (`sim-v2`).

"Counterfactual Off-Policy Evaluation with Gumbel-Max Structural Causal Models", 2019. A state is
diabetes, which is never logged, four vital signs, and the three treatments last given.
"""

from functools import reduce
from itertools import product

import numpy as np

from sepsis_data.simulators.simulator import Simulator

LEVELS = {
    "diabetes": 2, "heart_rate": 3, "sbp": 3, "spo2": 2, "glucose": 5,
    "on_antibiotics": 2, "on_vasopressor": 2, "ventilated": 2,
}  # fmt: skip
NORMAL_VITALS = (1, 1, 1, 2)
ACTION_GRID = {"antibiotics": 2, "ventilation": 2, "vasopressor": 2}
DIABETIC = 0.2
AT_RANDOM = 0.3
PLANNING_DISCOUNT = 0.99


def diabetes(noise: float = 0.0, confounded: bool = False) -> Simulator:
    """Survival is discharge, or being alive after 20 steps. Three abnormal signs are fatal.

    The clinicians act at random 30% of the time. Otherwise they take the best action for what
    is logged or, if `confounded`, for the diabetes too.
    """
    states = np.indices(tuple(LEVELS.values())).reshape(len(LEVELS), -1).T
    abnormal = (states[:, 1:5] != NORMAL_VITALS).sum(1)
    dead, discharged = abnormal >= 3, (abnormal == 0) & ~states[:, 5:].any(1)
    live = ~dead & ~discharged
    transitions = _transitions()
    transitions[~live] = np.eye(len(states))[~live, None]
    start = _start() * live
    q = _optimal_q(transitions, live, discharged * 1.0 - dead)
    if not confounded:
        q = np.tile(np.average(np.split(q, 2), axis=0, weights=[1 - DIABETIC, DIABETIC]), (2, 1))
    best = np.eye(q.shape[1])[q.round(10).argmax(1)]
    return Simulator(
        name="diabetes-confounded" if confounded else "diabetes",
        transitions=transitions,
        start=start / start.sum(),
        live=live,
        dead=dead,
        horizon=20,
        clinicians=(1 - AT_RANDOM) * best + AT_RANDOM / q.shape[1],
        means=states[:, 1:].astype(float),
        features=list(LEVELS)[1:],
        noise=noise,
        action_grid=ACTION_GRID,
    )


def _start() -> np.ndarray:
    glucose = ([0.05, 0.15, 0.6, 0.15, 0.05], [0.01, 0.05, 0.15, 0.6, 0.19])
    thirds, untreated = [0.25, 0.5, 0.25], np.eye(8)[0]
    others = np.kron(np.kron(thirds, thirds), [0.2, 0.8])
    signs = [np.kron(np.kron(others, each), untreated) for each in glucose]
    return np.concatenate([(1 - DIABETIC) * signs[0], DIABETIC * signs[1]])


def _transitions() -> np.ndarray:
    """(S, K, S), as if no state were final."""
    vitals = 3 * 3 * 2 * 5
    table = np.zeros((2, vitals, 8, 8, 2, vitals, 8))
    switches = list(product((0, 1), repeat=3))
    for diabetic, before, (action, given) in product((0, 1), switches, enumerate(switches)):
        after = (given[0], given[2], given[1])  # States and actions order the drugs differently.
        flags = switches.index(after)
        moves = _vital_moves(bool(diabetic), before, after)
        table[diabetic, :, switches.index(before), action, diabetic, :, flags] = moves
    return table.reshape(2 * vitals * 8, 8, -1)


def _vital_moves(diabetic: bool, before: tuple[int, ...], after: tuple[int, ...]) -> np.ndarray:
    """How the four signs move, each on its own, when treatments go from `before` to `after`."""
    antibiotics, vasopressor, ventilation = (
        "on" if now else "withdrawn" if was else "off"
        for was, now in zip(before, after, strict=True)
    )
    rate = {"on": _jump(3, 2, 1, 0.5), "withdrawn": _jump(3, 1, 2, 0.1), "off": _drift(3, 0.1, 0.1)}
    oxygen = {"on": _drift(2, 0, 0.7), "withdrawn": _drift(2, 0.1, 0), "off": _drift(2, 0.1, 0.1)}
    pressure = np.eye(3) if antibiotics == "off" else rate[antibiotics]
    glucose = _drift(5, 0.3, 0.3) if diabetic else _drift(5, 0.1, 0.1)
    if vasopressor == "on":
        boost = np.array([[0.1, 0.5, 0.4], [0, 0.1, 0.9], [0, 0, 1]])
        pressure = pressure @ (boost if diabetic else _drift(3, 0, 0.7))
        glucose = _drift(5, 0, 0.5 if diabetic else 0)
    elif vasopressor == "withdrawn":
        pressure = pressure @ _drift(3, 0.05 if diabetic else 0.1, 0)
    elif antibiotics == "off":
        pressure = _drift(3, 0.1, 0.1)
    return reduce(np.kron, [rate[antibiotics], pressure, oxygen[ventilation], glucose])


def _drift(levels: int, down: float, up: float) -> np.ndarray:
    """One level down or up with these probabilities, stopping at the ends of the scale."""
    moves = down * np.eye(levels, k=-1) + up * np.eye(levels, k=1)
    return moves + np.diag(1 - moves.sum(1))


def _jump(levels: int, source: int, target: int, probability: float) -> np.ndarray:
    moves = np.eye(levels)
    moves[source, [source, target]] = 1 - probability, probability
    return moves


def _optimal_q(transitions: np.ndarray, live: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """(S, K) by policy iteration, with `rewards` on entering a state and no time limit."""
    states, q = np.arange(len(live)), transitions @ rewards
    immediate, actions = q, np.full(len(live), -1)
    while (actions != q.round(10).argmax(1))[live].any():
        actions = q.round(10).argmax(1)
        moves = transitions[states, actions][np.ix_(live, live)]
        values = np.zeros(len(live))
        system = np.eye(live.sum()) - PLANNING_DISCOUNT * moves
        values[live] = np.linalg.solve(system, immediate[states, actions][live])
        q = immediate + PLANNING_DISCOUNT * (transitions @ values)
    return q
