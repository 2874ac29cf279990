"""Whether a log's steps fall into discrete states that leave nothing of the past unsaid."""

import numpy as np
import pandas as pd
import torch
from scipy.special import chdtri
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.abstraction import Abstraction
from sepsis_rl.nuisance.history import at_most, times_tried

FIRST_LOOK_ROWS, TRAINING_ROWS = 20_000, 150_000
MOST_PERSISTENCE, MOST_IN_ONE_FEATURE = 0.05, 0.2
MOST_MEMORY = MOST_GUIDANCE = 0.005
LEAST_NOISE = 0.05  # Of the features' variance. Where states leave less, less can last.
BY_CHANCE = 1e-4


def markov_states(log: Trajectories, seed: int) -> Abstraction | None:
    """A hidden Markov model of the log, or None where the log refutes one.

    If the states were all there is to a patient, a step's distance from its state's mean would
    be noise: it would not last to the next step, and clinicians would not act on it. Nor would it
    matter whether an action had been tried before.
    """
    if len(log.later_rows) < len(log):
        return None
    states = Abstraction.fit(at_most(log, FIRST_LOOK_ROWS, seed), seed)
    lasting = persistence(states, at_most(log, FIRST_LOOK_ROWS, seed + 1))
    if lasting.mean() > MOST_PERSISTENCE * states.clusters.variance.mean().clamp(min=LEAST_NOISE):
        return None
    sample = at_most(log, TRAINING_ROWS, seed)
    states = Abstraction.fit(sample, seed) if len(log.actions) > FIRST_LOOK_ROWS else states
    is_refuted = (
        persistence(states, sample).max() > MOST_IN_ONE_FEATURE
        or guidance(states, sample) > MOST_GUIDANCE
        or memory(states, sample) > MOST_MEMORY
    )
    return None if is_refuted else states


def likeliest_states(states: Abstraction, log: Trajectories) -> Tensor:
    """(N,) the state of each row, given its stay's features and actions but not its outcome."""
    beliefs = states.beliefs(log)
    return torch.from_numpy(beliefs.likeliest(beliefs.hindsight))


def persistence(states: Abstraction, log: Trajectories) -> Tensor:
    """(D,) the covariance of successive steps' distances from their states' means, in z-scores."""
    residuals = _residuals(states, log, likeliest_states(states, log))
    return (residuals[log.later_rows] * residuals[log.later_rows - 1]).mean(0)


def guidance(states: Abstraction, log: Trajectories) -> float:
    """The most of the choice of action in a state that one feature's distance explains."""
    labels, known = likeliest_states(states, log), log.actions != UNKNOWN
    residuals = _residuals(states, log, labels)
    columns = torch.cat([residuals, residuals.abs(), log.one_hot(log.actions)], dim=1)[known]
    within = pd.DataFrame(columns.numpy())
    within -= within.groupby(labels[known].numpy()).transform("mean")
    features, actions = np.split(within.to_numpy(), [-log.n_actions], axis=1)
    sizes = np.outer((features**2).sum(0) + 0.01 * len(within), (actions**2).sum(0) + 1)
    chance = chdtri(log.n_actions, BY_CHANCE / len(sizes)) / len(within)
    return float(((features.T @ actions) ** 2 / sizes).sum(1).max() - chance)


def _residuals(states: Abstraction, log: Trajectories, labels: Tensor) -> Tensor:
    return (log.states.float() - states.centre) / states.scale - states.clusters.means[labels]


def memory(states: Abstraction, log: Trajectories) -> float:
    """The share of the variance in what follows a state and action that earlier tries explain."""
    tried = (times_tried(log) * log.one_hot(log.actions)).sum(1)
    state, action = likeliest_states(states, log).numpy(), log.actions.numpy()
    rows = pd.DataFrame({"state": state, "action": action, "tried": tried.sign().numpy()})
    outcomes = pd.Series(log.survived[log.stay].numpy())
    prognosis = outcomes.groupby(rows["state"]).transform("mean")
    rows["next"] = prognosis.shift(-1).mask(log.is_last.numpy(), outcomes)
    rows = rows[(log.step < log.step.max()).numpy()]  # A time limit may end the others.
    within = rows[["next", "tried"]] - rows.groupby(["state", "action"]).transform("mean")
    (following, both), (_, repeated) = within.T.dot(within).to_numpy()
    return float(both**2 / max(following * repeated, 1e-12) - 4 / len(rows))  # Less chance's share.


def action_counts(states: Abstraction, log: Trajectories, folds: Tensor, n_folds: int) -> Tensor:
    """(folds, Z, K) how often each action was taken in each state, outside each fold."""
    known = log.actions != UNKNOWN
    places = folds[log.stay], likeliest_states(states, log), log.actions
    counts = torch.zeros(n_folds, len(states), log.n_actions)
    counts.index_put_(tuple(place[known] for place in places), torch.ones(()), accumulate=True)
    return counts.sum(0) - counts
