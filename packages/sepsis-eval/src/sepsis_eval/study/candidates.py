"""The policies that the study judges, from the worst to the best, each with its true value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sepsis_data.simulators import Actor, ContinuousWorld, Simulator
from sepsis_data.simulators.prepared import Prepared, prepared_actor
from sepsis_data.trajectories import Trajectories
from sepsis_eval.study.worlds import World
from sepsis_rl.abstraction import Clusters
from sepsis_rl.bcq import DiscreteBCQ
from sepsis_rl.cql import DiscreteCQL
from sepsis_rl.learner import Learner
from sepsis_rl.nuisance.training import train

SWEEPS = 40
CAUTION = {"learned": 30.0, "overfitted": 0.0}
LEARNERS = {"bcq": DiscreteBCQ, "cql": DiscreteCQL}
UPDATES = 3_000
ROWS_FOR_AN_UPDATE = 10  # A small log gets fewer updates.

Kind = Literal["rule", "mixture", "learned"]


@dataclass(frozen=True)
class Candidate:
    """`probabilities` maps the two things that `World.log` returns to the policy's (N, K) table."""

    probabilities: Callable[[Trajectories, Any], Tensor]
    true_value: float
    kind: Kind


def candidates(world: World, training: Trajectories, seed: int) -> dict[str, Candidate]:
    """Rules, mixtures of them with the clinicians, and two policies learned from `training`.

    In a tabular world the rules see the hidden state, and the learners plan on clusters. In a
    continuous one the rules are the world's own, and the learners are BCQ and CQL.
    """
    if isinstance(truth := world.truth, ContinuousWorld):
        # The clinicians' own rule is too easy, and would flatter every mean.
        actors = {name: actor for name, actor in truth.rules.items() if name != "clinicians"}
        rules = {name: _of_rule(truth, name, actor) for name, actor in actors.items()}
        return rules | {
            name: _of_learner(world, _trained(learner, training, seed))
            for name, learner in LEARNERS.items()
        }
    clusters = Clusters.fit(training.states, seed)
    states = clusters.nearest(training.states).numpy()
    return _known(truth) | {
        name: of_clusters(world, clusters, _plan(training, states, len(clusters), caution))
        for name, caution in CAUTION.items()
    }


def _kind(name: str) -> Kind:
    return "mixture" if name.startswith(("half-", "quarter-")) else "rule"


def _of_rule(truth: ContinuousWorld, name: str, actor: Actor) -> Candidate:
    return Candidate(
        lambda _, cohort: torch.from_numpy(truth.replay(actor, cohort)).float(),
        truth.roll_out(actor),
        _kind(name),
    )


def _trained(learner_class: type[Learner], log: Trajectories, seed: int) -> Learner:
    learner = learner_class(
        n_features=log.states.shape[1],
        n_actions=log.n_actions,
        seeds=[seed],
        updates_per_epoch=min(UPDATES, 1 + len(log.actions) // ROWS_FOR_AN_UPDATE),
    )
    train(learner, log, epochs=1)
    return learner


def _of_learner(world: World, learner: Learner) -> Candidate:
    def advice(states: Tensor) -> Tensor:
        return learner.outputs_in_chunks(states)["probabilities"][0]

    def step(now: Prepared, *_: Any) -> tuple[Tensor, None]:
        return advice(torch.cat([now.observations, now.static], 1)), None

    actor = prepared_actor(world.truth, world.preparation, step)
    return Candidate(lambda log, _: advice(log.states), world.truth.roll_out(actor), "learned")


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

    def candidate(name: str, table: np.ndarray) -> Candidate:
        return Candidate(
            lambda _, hidden: torch.tensor(table[hidden]).float(), truth.solve(table), _kind(name)
        )

    return {name: candidate(name, table) for name, table in tables.items()}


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
        lambda log, _: table[clusters.nearest(log.states)], world.truth.roll_out(actor), "learned"
    )
