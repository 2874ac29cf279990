"""A world with known dynamics: it logs cohorts, and tells what any policy is really worth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sepsis_data.cohort import Cohort, Columns
from sepsis_data.errors import InputError

MAX_EPISODES = 2_000_000
ROLLOUT_EPISODES = 5_000

Actor = Callable[[np.ndarray, np.ndarray, Any], tuple[np.ndarray, Any]]
"""A policy that may remember, asked about B stays that are all at the same step.

It takes observations (B, D), previous actions (B,; -1 at first) and its memory (None at first).
It returns action probabilities (B, K) and its new memory: None, or an array with B rows.
"""


class Moment(NamedTuple):
    """One step of every stay that is still running."""

    stays: np.ndarray
    states: np.ndarray
    observations: np.ndarray
    probabilities: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray


class Drug(NamedTuple):
    """Ordered doses: the one logged at each level, from 0 up, and the edges above level 1."""

    doses: list[float]
    edges: list[float]
    unit: str


@dataclass(frozen=True, eq=False)
class Simulator:
    """A Markov decision process of S states and K actions, seen through D noisy features.

    Attributes:
        name: What `load_simulator` calls it.
        transitions: (S, K, S) P(s' | s, a). A state that is not live leads to itself.
        start: (S,) the distribution of first states.
        live: (S,) whether a stay goes on in this state.
        dead: (S,) whether it is a death. Any other end is survival, the horizon too.
        horizon: The most steps that a stay can have.
        clinicians: (S, K) the policy that logs cohorts.
        means: (S, D) the mean observation in each state.
        features: The D names.
        noise: The SD of the Gaussian noise on each feature.
        episodes: The size of a default cohort.
        action_grid: Levels of each drug, slowest-changing first, where actions form a grid.
        spread: (D,) or (S, D) what `noise` is multiplied by, for features in clinical units.
        static: The features that are drawn once for a stay, and logged with it.
        groups: Those that describe a stay and reach no model. Each is logged at its highest.
        drugs: The doses behind the levels of every drug of `action_grid`, if they have any.
        units: Of the features that have one.
        step_hours: The time between decisions, if it stands for any.
        caveats: What a report on its patients must tell the reader.
    """

    name: str
    transitions: np.ndarray
    start: np.ndarray
    live: np.ndarray
    dead: np.ndarray
    horizon: int
    clinicians: np.ndarray
    means: np.ndarray
    features: list[str]
    noise: float
    episodes: int = 18_573
    action_grid: dict[str, int] = field(default_factory=dict)
    spread: np.ndarray | float = 1.0
    static: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    drugs: dict[str, Drug] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    step_hours: float | None = None
    caveats: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not 0 <= self.noise < np.inf:
            raise InputError(f"noise must be a standard deviation of 0 or more, not {self.noise}.")

    @property
    def n_actions(self) -> int:
        return self.transitions.shape[1]

    def log(self, episodes: int | None = None, seed: int = 0) -> Cohort:
        """A cohort of stays under the clinicians' policy."""
        return self.log_with_states(episodes, seed)[0]

    def log_with_states(
        self, episodes: int | None = None, seed: int = 0
    ) -> tuple[Cohort, np.ndarray]:
        """`log`, and the hidden state of each step: for checking methods, never for fitting."""
        episodes = self.episodes if episodes is None else episodes
        if not 1 <= episodes <= MAX_EPISODES:
            raise InputError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes:,}.")
        if seed < 0:
            raise InputError(f"seed must be 0 or more, not {seed}.")
        moments = list(self._run(None, episodes, np.random.default_rng(seed)))
        rows = Moment(*map(np.concatenate, zip(*moments, strict=True)))
        order = np.argsort(rows.stays, kind="stable")
        steps = pd.DataFrame(rows.observations[order], columns=self.features)
        steps.insert(0, "stay", rows.stays[order])
        steps.insert(1, "step", steps.groupby("stay").cumcount())
        steps["action"] = rows.actions[order]
        ids, final = (
            np.arange(episodes),
            rows.next_states[order][np.bincount(rows.stays).cumsum() - 1],
        )
        end = np.select([self.dead[final], self.live[final]], ["death", "window"], "discharge")
        stays = pd.DataFrame(
            {"stay": ids, "patient": ids, "died": self.dead[final] * 1, "end": end}
        )
        settings = {"episodes": episodes, "noise": self.noise, "seed": seed}
        return self._cohort(stays, steps, settings), rows.states[order]

    def solve(self, policy: np.ndarray) -> float:
        """The exact probability of survival under an (S, K) policy of the hidden state."""
        return float(self.start @ self._values(policy))

    def extreme_policy(self, best: bool = True) -> np.ndarray:
        """The (S, K) policy that is greedy for the most survival, or the least, from the start.

        Among actions that are equally good it takes the one that the clinicians take most. With
        a horizon that many stays reach, a policy that also saw the step could do a little better.
        """
        sign, values = 1 if best else -1, 1.0 - self.dead
        pairs, destinations, chances = self._possible
        for _ in range(self.horizon):
            q = sign * np.bincount(pairs, chances * values[destinations]).reshape(len(values), -1)
            values = sign * q.max(1)
        tied = q >= q.max(1, keepdims=True) - 1e-9
        return np.eye(self.n_actions)[np.where(tied, self.clinicians, -1).argmax(1)]

    def roll_out(self, actor: Actor, standard_error: float = 0.002, seed: int = 0) -> float:
        """The probability of survival under any policy, to the given standard error.

        Each stay scores the clinicians' value V of its first state, plus the expected change in
        V at each decision. That sum has the outcome's mean and a small part of its variance.
        """
        rng = np.random.default_rng([seed, 1])  # Never the stream that logged a cohort.
        values = self._values(self.clinicians)
        advantages = self.transitions @ values - values[:, None]
        scores = np.empty(0)
        while not len(scores) or scores.std() > standard_error * np.sqrt(len(scores)):
            gains, final = np.zeros(ROLLOUT_EPISODES), np.zeros(ROLLOUT_EPISODES, dtype=int)
            for moment in self._run(actor, ROLLOUT_EPISODES, rng):
                gains[moment.stays] += (moment.probabilities * advantages[moment.states]).sum(1)
                final[moment.stays] = moment.next_states
            # V is the outcome in a final state, but a stay cut at the horizon has yet to reach it.
            scores = np.append(scores, gains + ~self.dead[final] - values[final])
        return float(self.start @ values + scores.mean())

    def _cohort(self, stays: pd.DataFrame, steps: pd.DataFrame, settings: dict[str, Any]) -> Cohort:
        by_stay = [*self.static, *self.groups]
        stays = stays.join(steps.groupby("stay")[by_stay].max())
        steps = steps.drop(columns=by_stay)
        optional = {"step_hours": self.step_hours, "caveats": self.caveats}
        settings = settings | {"action_grid": self.action_grid}
        settings |= {name: value for name, value in optional.items() if value}
        if self.drugs:
            levels = np.unravel_index(steps["action"], tuple(self.action_grid.values()))
            for name, level in zip(self.action_grid, levels, strict=True):
                steps[name] = np.array(self.drugs[name].doses, dtype=float)[level]
            settings["dose_edges"] = {name: self.drugs[name].edges for name in self.action_grid}
        columns = Columns(
            static=self.static,
            dynamic=[name for name in self.features if name not in by_stay],
            doses=list(self.drugs),
            groups=self.groups,
            n_actions=self.n_actions,
            units=self.units | {name: drug.unit for name, drug in self.drugs.items()},
        )
        return Cohort(stays, steps, columns, self.name, settings)

    def _values(self, policy: np.ndarray) -> np.ndarray:
        moves = (policy[:, None, :] @ self.transitions)[:, 0]
        values = 1.0 - self.dead
        for _ in range(self.horizon):
            values = np.where(self.live, moves @ values, values)
        return values

    def _run(
        self, actor: Actor | None, episodes: int, rng: np.random.Generator
    ) -> Iterator[Moment]:
        stays, actions, memory = np.arange(episodes), np.full(episodes, -1), None
        states = rng.choice(len(self.start), episodes, p=self.start)
        sd = np.broadcast_to(self.noise * self.spread, self.means.shape).astype(np.float32)
        is_static = np.isin(self.features, self.static)
        for step in range(self.horizon):
            jitter = rng.standard_normal((len(stays), len(self.features)), dtype=np.float32)
            observations = self.means[states].astype(np.float32) + sd[states] * jitter
            if step == 0:
                static = observations[:, is_static]
            observations[:, is_static] = static[stays]
            if actor is None:
                probabilities = self.clinicians[states]
            else:
                probabilities, memory = actor(observations, actions, memory)
            cumulative = probabilities.cumsum(1, dtype=float)
            actions = (cumulative <= rng.random((len(stays), 1)) * cumulative[:, -1:]).sum(1)
            next_states = self._move(states, actions, rng)
            yield Moment(stays, states, observations, probabilities, actions, next_states)
            going = self.live[next_states]
            if not going.any():
                return
            stays, states, actions = stays[going], next_states[going], actions[going]
            memory = None if memory is None else memory[going]

    def _move(
        self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        cumulative, destinations = self._moves
        draws = states * self.n_actions + actions + rng.random(len(states))
        return destinations[cumulative.searchsorted(draws, side="right")]

    @cached_property
    def _possible(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every possible move: its pair sK + a, its destination and its probability."""
        table = self.transitions.reshape(-1, len(self.start))
        pairs, destinations = table.nonzero()
        return pairs, destinations, table[pairs, destinations]

    @cached_property
    def _moves(self) -> tuple[np.ndarray, np.ndarray]:
        """Every possible move on one scale, where pair (s, a) covers [sK + a, sK + a + 1)."""
        pairs, destinations, chances = self._possible
        within = pd.Series(chances).groupby(pairs).cumsum()
        return pairs + (within / within.groupby(pairs).transform("last")).to_numpy(), destinations
