"""The policies that the study judges, from the worst to the best, each with its true value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sepsis_data.simulators import Simulator
from sepsis_data.trajectories import Trajectories
from sepsis_eval.study.worlds import World
from sepsis_rl.abstraction import Clusters

SWEEPS = 40
CAUTION = {"learned": 30.0, "overfitted": 0.0}


@dataclass(frozen=True)
class Candidate:
    """`probabilities` maps a log and its hidden states to the policy's (N, K) table."""

    probabilities: Callable[[Trajectories, np.ndarray], Tensor]
    true_value: float


def candidates(world: World, training: Trajectories, seed: int) -> dict[str, Candidate]:
    """Ten policies of the hidden state, and two that are learned from `training`."""
    clusters = Clusters.fit(training.states, seed)
    states = clusters.nearest(training.states).numpy()
    return _known(world.truth) | {
        name: of_clusters(world, clusters, _plan(training, states, len(clusters), caution))
        for name, caution in CAUTION.items()
    }


@lru_cache(maxsize=2)
def _known(truth: Simulator) -> dict[str, Candidate]:
    clinicians, actions = truth.clinicians, np.eye(truth.n_actions)
    best, worst = truth.extreme_policy(), truth.extreme_policy(best=False)
    rarest = actions[clinicians.argmin(1)]
    tables = {
        "worst": worst,
        "half-worst": (worst + clinicians) / 2,
        "random": np.full_like(best, 1 / truth.n_actions),
        "no-drugs": actions[np.zeros(len(best), dtype=int)],
        "clinicians": clinicians,
        "likeliest": actions[clinicians.argmax(1)],
        "quarter-optimal": (best + 3 * clinicians) / 4,
        "half-optimal": (best + clinicians) / 2,
        # Optimal in most states, and in the others what the clinicians do least.
        "reckless": np.where(np.arange(len(best))[:, None] % 5 < 2, rarest, best),
        "optimal": best,
    }

    def candidate(table: np.ndarray) -> Candidate:
        return Candidate(lambda _, hidden: torch.tensor(table[hidden]).float(), truth.solve(table))

    return {name: candidate(table) for name, table in tables.items()}


def _plan(log: Trajectories, states: np.ndarray, size: int, caution: float) -> Tensor:
    """(Z, K) by value iteration on counts, with advantages shrunk by `caution` pseudo-counts."""
    pairs, going = states * log.n_actions + log.actions.numpy(), ~log.is_last.numpy()
    shape = (size * log.n_actions, size)
    moves = sparse.csr_array((going * 1.0, (pairs, np.roll(states, -1))), shape=shape)
    survivals = np.bincount(pairs[~going], log.survived.numpy(), shape[0])
    counts, values = np.bincount(pairs, minlength=shape[0]).reshape(size, -1), np.zeros(size)
    for _ in range(SWEEPS):
        totals = (survivals + moves @ values).reshape(size, -1)
        means = totals.sum(1) / counts.sum(1).clip(min=1)
        advantages = (totals - counts * means[:, None]) / (counts + caution).clip(min=1)
        advantages *= counts**2 / (counts**2 + 3 * caution).clip(min=1)
        values = means + advantages.max(1)
    return log.one_hot(torch.tensor(np.where(counts > 0, advantages, -1).argmax(1)))


def of_clusters(world: World, clusters: Clusters, table: Tensor) -> Candidate:
    """The policy that looks up the nearest cluster in a (Z, K) table."""
    rng = np.random.default_rng(0)

    def actor(observations: np.ndarray, _: np.ndarray, traits: Any) -> tuple[np.ndarray, Any]:
        traits = world.draw_traits(len(observations), rng) if traits is None else traits
        return table[clusters.nearest(world.features(observations, traits))].numpy(), traits

    return Candidate(
        lambda log, _: table[clusters.nearest(log.states)], world.truth.roll_out(actor)
    )
