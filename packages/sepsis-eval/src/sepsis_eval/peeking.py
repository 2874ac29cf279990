"""Signs that a table of probabilities was made with knowledge of what came after the decision.

A policy is a function of the history. So, given the history, it can tell nothing more of the
action that the clinician then took, nor of the outcome. Models of usual care are never perfect,
so each test leaves an honest policy room to know a little that they do not.
"""

import torch
from scipy.special import chdtri
from sklearn.ensemble import ExtraTreesRegressor
from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_eval.overlap import spaced_decisions
from sepsis_eval.weights import logged
from sepsis_rl.nuisance import Predictions
from sepsis_rl.nuisance.history import at_most, history, sum_by_stay

BY_CHANCE = 1e-4
MOST_OF_THE_ACTION, MOST_OF_THE_OUTCOME = 0.1, 0.05  # Shares of their variance.
FAR, MOST_HITS, FEWEST_HITS = 0.4, 0.9, 30
UNLIKELY = 1e-5  # A stay's actions under usual care.
LEAST_EXPLAINED = 0.1
TREE_ROWS = 10_000


def peeks_at(policy: Tensor, log: Trajectories, usual: Predictions) -> str | None:
    """What an (N, K) table seems to know: "the logged action", "the outcome", or None."""
    rows = spaced_decisions(log)
    table, behaviour, stay = policy[rows].float(), usual.behaviour[rows], log.stay[rows]
    surprise, departure = log.one_hot(log.actions[rows]) - behaviour, table - behaviour
    luck, stays = (log.survived[stay] - usual.prognosis[rows])[:, None], len(stay.unique())
    distance = departure.abs().sum(1, keepdim=True) / 2
    # Copying for some survivors alone flatters most: where it departs far, it is then always right.
    hits = logged(policy, log, 1.0)[rows][(distance[:, 0] > FAR) & (log.survived[stay] == 1)]
    if (
        _explained(surprise, table, len(rows)) > MOST_OF_THE_ACTION
        or hits.sum() > max(FEWEST_HITS, MOST_HITS * len(hits))
        or _foretells_whole_stays(policy, log, usual.behaviour)
    ):
        return "the logged action"
    shape = torch.cat([table, distance, table.amax(1, keepdim=True)], dim=1)
    if _explained(luck, shape, stays) > MOST_OF_THE_OUTCOME:
        return "the outcome"
    # A good policy agrees more with the survivors' care too, but for reasons in their records.
    agreement = stay.bincount((departure * surprise).sum(1))[stay] / stay.bincount()[stay]
    is_telling = _explained(luck, agreement[:, None], stays) > MOST_OF_THE_OUTCOME
    return "the outcome" if is_telling and not _follows_from_history(policy, log) else None


def _explained(targets: Tensor, columns: Tensor, independent: int) -> float:
    """The share of (n, T) targets' variance that (n, C) columns explain, beyond any chance."""
    targets, columns = ((x - x.mean(0)).double() for x in (targets, columns))
    spreads, axes = torch.linalg.eigh(columns.T @ columns)
    is_used = spreads > 1e-6 * len(columns)
    fitted = ((axes.T @ (columns.T @ targets)).square().sum(1) / spreads)[is_used].sum()
    chance = chdtri(max(1, int(is_used.sum())), BY_CHANCE) / independent
    return float(fitted / targets.square().sum().clamp(min=1e-12)) - chance


def _foretells_whole_stays(policy: Tensor, log: Trajectories, behaviour: Tensor) -> bool:
    """By Markov's inequality, an honest policy is sure of few unlikely courses of treatment."""
    ours, theirs = (sum_by_stay(logged(p, log, 1.0).log(), log).exp() for p in (policy, behaviour))
    return int(((ours > 0.5) & (theirs < UNLIKELY)).sum()) > 3 + 100 * UNLIKELY * len(log)


def _follows_from_history(policy: Tensor, log: Trajectories) -> bool:
    """Whether a forest, fitted on half the stays, foretells the table in the others at all."""
    stays = at_most(log.with_states(torch.cat([log.states, policy.float()], 1)), TREE_ROWS, seed=0)
    states, table = stays.states.tensor_split([-log.n_actions], dim=1)
    inputs, is_first = history(stays.with_states(states)), stays.stay % 2 == 0
    forest = ExtraTreesRegressor(20, min_samples_leaf=5, max_features=0.3, random_state=0)
    forest.fit(inputs[is_first].numpy(), table[is_first].numpy())
    errors = table[~is_first] - torch.from_numpy(forest.predict(inputs[~is_first].numpy()))
    return bool(errors.square().mean() <= (1 - LEAST_EXPLAINED) * table.var(0).mean() + 1e-3)
