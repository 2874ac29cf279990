"""Our difference from the clinicians against d3rlpy's FQE and lmtp's, on a continuous world.

All get the same stays, scaled features and deterministic rules, and no other patients. The peers
see each step's features and the previous doses. d3rlpy's FQE has no discount and gives no interval.
lmtp runs TMLE with its default learners (GLMs), an indicator for each dose level, weights trimmed
at their 99th percentile, and discharge as a competing event. Imports are not timed.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from harness import conclude, last_json_line, peer_python, peer_rscript

from sepsis_data.preparation import Preparation
from sepsis_data.simulators import load_simulator
from sepsis_eval import Evaluator

RULES = ["no-drugs", "likeliest", "protocol"]
WORLDS = ["perfusion", "tipping", "kidneys"]
GRID = (5, 5)


def levels(actions):
    """(N, 8) indicators of each drug's levels above none, which are all 0 for an unknown action."""
    by_drug = np.unravel_index(np.asarray(actions).clip(min=0), GRID)
    return np.hstack([np.eye(n)[level, 1:] for n, level in zip(GRID, by_drug, strict=True)])


def peer_states(log):
    return np.c_[log.states, levels(log.previous_actions)]


def ours(log, advice, _):
    policies = {name: log.one_hot(torch.from_numpy(actions)) for name, actions in advice.items()}
    start = time.perf_counter()
    rows = Evaluator.fit().judge(log, policies, fqe=False)["policies"]
    return time.perf_counter() - start, [row["difference"] for row in rows]


def d3rlpy(log, advice, arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.npz"
        np.savez(
            path,
            states=peer_states(log),
            actions=log.actions,
            rewards=log.survived[log.stay] * log.is_last,
            terminals=log.is_last.float(),
            first=log.first,
            advice=np.stack(list(advice.values())),
        )
        peer = peer_python("peers-d3rlpy.txt"), Path(__file__).with_name("longitudinal_d3rlpy.py")
        result = last_json_line(
            *peer, path, log.n_actions, arguments.updates, torch.get_num_threads()
        )
    usual = float(log.survived.mean())
    return result["seconds"], [{"value": value - usual} for value in result["values"]]


def lmtp(log, advice, arguments):
    """It takes a row for each stay, with columns such as `x3_t7` for each step."""
    doses = {"dose": log.actions} | {f"rule{n}dose": each for n, each in enumerate(advice.values())}
    parts = {"x": peer_states(log)} | {name: levels(each) for name, each in doses.items()}
    steps = pd.concat([pd.DataFrame(v).add_prefix(name) for name, v in parts.items()], axis=1)
    wide = steps.set_axis([log.stay.numpy(), log.step.numpy()]).unstack()
    wide.columns = [f"{name}_t{step}" for name, step in wide]
    horizon, died = int(log.lengths.max()), log.survived.numpy() == 0
    ends = {
        f"{end}_t{step}": ((log.lengths.numpy() <= step + 1) & who).astype(int)
        for step in range(horizon)
        for end, who in {"died": died, "left": ~died}.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stays.csv"
        wide.join(pd.DataFrame(ends)).to_csv(path, index=False, float_format="%.5g")
        peer = peer_rscript("peers-lmtp.txt"), Path(__file__).with_name("longitudinal_lmtp.R")
        result = last_json_line(*peer, path, horizon, len(advice), arguments.folds)
    return result["seconds"], result["differences"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", choices=WORLDS, default=WORLDS[0])
    parser.add_argument("--structure", type=int, default=1, help="0 was used for tuning.")
    parser.add_argument("--stays", type=int, default=18_573)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--updates", type=int, default=5_000, help="Of d3rlpy, for each rule.")
    parser.add_argument("--folds", type=int, default=2, help="Of lmtp's cross-fitting.")
    arguments = parser.parse_args()
    print(", ".join(f"{name}: {value}" for name, value in vars(arguments).items()), flush=True)
    print(__doc__, flush=True)
    world = load_simulator(arguments.world, structure=arguments.structure)
    cohort = world.log(arguments.stays, seed=arguments.seed)
    log = Preparation.fit(cohort)(cohort)
    advice = {name: world.replay(world.rules[name], cohort).argmax(1) for name in RULES}
    truth = [world.roll_out(world.rules[name]) - world.clinicians_survival for name in RULES]
    results = {}
    for method in (ours, d3rlpy, lmtp):
        seconds, differences = method(log, advice, arguments)
        table = pd.DataFrame(differences, RULES, ["value", "low", "high"]).astype(float)
        table = table.assign(truth=truth)
        print(f"\n{method.__name__}, in {seconds:.1f} s\n{table.round(4)}", flush=True)
        results[method.__name__] = scores(table) | {"seconds": round(seconds, 1)}
    fastest = min(results[peer]["seconds"] for peer in ("d3rlpy", "lmtp"))
    ratio = fastest / results["ours"]["seconds"]
    conclude("longitudinal", ratio, **results, rules=RULES, settings=vars(arguments))


def scores(table):
    """A score is null unless every rule has what it takes."""
    width = (table["high"] - table["low"]).mean(skipna=False)
    covered = table["truth"].between(table["low"], table["high"]).mean()
    figures = {
        "rmse": ((table["value"] - table["truth"]) ** 2).mean(skipna=False) ** 0.5,
        "width": width,
        "coverage": np.nan if np.isnan(width) else covered,
    }
    return {name: round(each, 4) if np.isfinite(each) else None for name, each in figures.items()}


if __name__ == "__main__":
    main()
