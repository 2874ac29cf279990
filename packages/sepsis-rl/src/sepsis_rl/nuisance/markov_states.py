"""Whether a log's steps fall into discrete states that leave nothing of the past unsaid."""

import pandas as pd
import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_rl.abstraction import Abstraction
from sepsis_rl.nuisance.history import at_most, times_tried

FIRST_LOOK_ROWS, TRAINING_ROWS = 20_000, 150_000
MOST_PERSISTENCE = 0.05
MOST_MEMORY = 0.005


def markov_states(log: Trajectories, seed: int) -> Abstraction | None:
    """A hidden Markov model of the log, or None where the log refutes one.

    If the states were all there is to a patient, a step's distance from its state's mean would
    be noise. In continuous patients it lasts from one step to the next. Nor would it matter
    whether an action had been tried before.
    """
    if len(log.later_rows) < len(log):
        return None
    states = Abstraction.fit(at_most(log, FIRST_LOOK_ROWS, seed), seed)
    if persistence(states, at_most(log, FIRST_LOOK_ROWS, seed + 1)) > MOST_PERSISTENCE:
        return None
    sample = at_most(log, TRAINING_ROWS, seed)
    states = Abstraction.fit(sample, seed) if len(log.actions) > FIRST_LOOK_ROWS else states
    return None if memory(states, sample) > MOST_MEMORY else states


def likeliest_states(states: Abstraction, log: Trajectories) -> Tensor:
    """(N,) the state of each row, given its stay's features and actions but not its outcome."""
    beliefs = states.beliefs(log)
    return torch.from_numpy(beliefs.likeliest(beliefs.hindsight))


def persistence(states: Abstraction, log: Trajectories) -> float:
    """The correlation of successive steps' distances from their states' means."""
    means = states.clusters.means[likeliest_states(states, log)]
    residuals = (log.states.float() - states.centre) / states.scale - means
    lasting = (residuals[log.later_rows] * residuals[log.later_rows - 1]).mean()
    return float(lasting / states.clusters.variance.mean())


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
