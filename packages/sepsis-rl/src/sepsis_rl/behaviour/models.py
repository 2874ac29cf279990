"""Four models of the clinicians. Each is fitted on `log`, and may stop early on `held_out`."""

import warnings
from collections.abc import Callable

import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.abstraction import Abstraction
from sepsis_rl.behaviour.inputs import at_most, with_history
from sepsis_rl.behaviour.training import pace, train
from sepsis_rl.cloning import Cloning

Model = Callable[[Trajectories], Tensor]
"""From a log to (N, K) action probabilities, each from what was known at that decision."""

REFERENCE_ROWS = 20_000  # For neighbours and forests, whose cost grows faster than their gain.
NEIGHBOURS = 100


def log_likelihood(probabilities: Tensor, actions: Tensor) -> float:
    """The mean over known actions of ln b(a | s); 0 if none is known."""
    known = actions != UNKNOWN
    taken = probabilities[known, actions[known]]
    return float(taken.clamp(min=1e-12).log().sum() / max(len(taken), 1))


def network(log: Trajectories, held_out: Trajectories, seed: int) -> Model:
    """Behaviour cloning on the fast loop."""
    inputs, checks = with_history(log), with_history(held_out)
    cloning = Cloning(
        hidden=(128, 64),
        n_features=inputs.shape[1],
        n_actions=log.n_actions,
        seeds=[seed],
        lr=2e-3,
        **pace(len(inputs)),
    )

    def loss() -> float:
        return -log_likelihood(cloning(checks)[0], held_out.actions)

    train(cloning, log.with_states(inputs), epochs=8, loss=loss)
    return lambda stays: cloning.outputs_in_chunks(with_history(stays))["probabilities"][0]


def neighbours(log: Trajectories, held_out: Trajectories, seed: int) -> Model:
    """The actions taken at the most similar moments."""
    references, actions = _examples(log, seed)
    count = min(NEIGHBOURS, max(1, len(actions) // 4))
    offsets = references.square().sum(1) / -2

    def votes(inputs: Tensor) -> Tensor:
        nearest = torch.addmm(offsets, inputs, references.T).topk(count, sorted=False).indices
        table = inputs.new_zeros(len(inputs), log.n_actions)
        return table.scatter_add_(1, actions[nearest], inputs.new_full(nearest.shape, 1 / count))

    return lambda stays: torch.cat([votes(each) for each in with_history(stays).split(256)])


def forest(log: Trajectories, held_out: Trajectories, seed: int) -> Model:
    """Extremely randomised trees."""
    inputs, actions = _examples(log, seed)
    # Every node stores K shares, so many actions get larger leaves.
    trees = ExtraTreesClassifier(30, min_samples_leaf=10 + log.n_actions // 10, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # That a tiny log has many classes.
        trees.fit(inputs.numpy(), actions.numpy())

    def predict(stays: Trajectories) -> Tensor:
        table = torch.zeros(len(stays.actions), log.n_actions)
        shares = trees.predict_proba(with_history(stays).numpy())
        table[:, trees.classes_] = torch.from_numpy(shares).float()
        return table

    return predict


def states(log: Trajectories, held_out: Trajectories, seed: int) -> Model:
    """The action frequencies of a learned state abstraction."""
    return Abstraction.fit(log, seed)


MODELS = {"states": states, "network": network, "neighbours": neighbours, "forest": forest}


def _examples(log: Trajectories, seed: int) -> tuple[Tensor, Tensor]:
    sample = at_most(log, REFERENCE_ROWS, seed)
    known = sample.actions != UNKNOWN
    return with_history(sample)[known], sample.actions[known]
