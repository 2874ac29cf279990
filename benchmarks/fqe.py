"""Our FQE and headline estimate against d3rlpy's FQE, on the same policies and 2,786 stays.

d3rlpy judges greedy policies of the observation, so these are: no drugs, two learned ones, and the
best and the worst action of the nearest true state. It gets our network's widths and learning
rate, no discount, and five times our updates on twice our stays, since we fit each half apart.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from harness import conclude, last_json_line, peer_python

from sepsis_eval import Evaluator
from sepsis_eval.fqe import MAX_UPDATES, cross_fit
from sepsis_eval.study import World
from sepsis_eval.study.candidates import Candidate, candidates, of_clusters
from sepsis_eval.weights import outcomes
from sepsis_rl.abstraction import Clusters


def greedy_policies(world, training) -> dict[str, Candidate]:
    truth = world.truth
    means = world.features(truth.means[truth.live], np.empty((truth.live.sum(), 0)))
    states = Clusters(means, torch.ones(means.shape[1]), torch.ones(len(means)))
    known = candidates(world, training, seed=0)
    extremes = {
        name: of_clusters(world, states, torch.tensor(table[truth.live]).float())
        for name, table in {
            "worst": truth.extreme_policy(False),
            "best": truth.extreme_policy(),
        }.items()
    }
    return extremes | {name: known[name] for name in ("no-drugs", "learned", "overfitted")}


def theirs(log, tables):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.npz"
        np.savez(
            path,
            states=log.states,
            actions=log.actions,
            rewards=outcomes(log),
            terminals=log.is_last.float(),
            first=log.first,
            advice=tables.argmax(-1),
        )
        peer = peer_python("peers-d3rlpy.txt"), Path(__file__).with_name("fqe_peer.py")
        return last_json_line(*peer, path, log.n_actions, 5 * MAX_UPDATES, torch.get_num_threads())


def trial(name):
    world = World(name)
    (training, _), (log, hidden) = world.log(world.other, seed=1), world.log(world.judged, seed=2)
    policies, evaluator = greedy_policies(world, training), Evaluator.fit(training)
    tables = torch.stack([each.probabilities(log, hidden) for each in policies.values()])
    guess, start = evaluator.case(log).prognosis, time.perf_counter()
    fits = cross_fit(log, tables, guess)
    our_seconds, peer = time.perf_counter() - start, theirs(log, tables)
    values = {
        "truth": [each.true_value for each in policies.values()],
        "d3rlpy": peer["values"],
        "fqe": (tables * fits.q)[:, log.first].sum(-1).mean(-1).tolist(),
        "headline": [each.value for each in evaluator.estimate(log, list(tables))],
    }
    table = pd.DataFrame(values, index=list(policies))
    print(f"{name}\n{table.round(3)}")
    errors = (table.drop(columns="truth").sub(table["truth"], axis=0) ** 2).mean() ** 0.5
    # Per update, as the two sides make different numbers of them.
    ratio = peer["seconds"] / (5 * MAX_UPDATES) / (our_seconds / (2 * MAX_UPDATES))
    return ratio, errors.round(3).to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulators", nargs="*", default=["icu-sepsis", "diabetes"])
    trials = {name: trial(name) for name in parser.parse_args().simulators}
    errors = {name: rmse for name, (_, rmse) in trials.items()}
    conclude("fqe", min(ratio for ratio, _ in trials.values()), rmse=errors)
