"""The true survival under the `recommended` recipe's shipped policy, over five logs of each world.

Runs are kept in the folder given, so a rerun resumes. Names after it pick worlds.
"""

import json
import sys
from pathlib import Path

import numpy as np

from sepsis.main import main

WORLDS = {
    "icu-sepsis": ["data=icu-sepsis"],
    "diabetes": ["data=diabetes"],
    "icu-sepsis-500": ["data=icu-sepsis", "cohort.episodes=500"],
    "diabetes-500": ["data=diabetes", "cohort.episodes=500"],
    "harsh": ["data=icu-sepsis-harsh"],
    "noise-1": ["data=icu-sepsis", "cohort.noise=1.0"],
}


def trial(folder, world, seed):
    out = Path(folder) / f"{world}-{seed}"
    main(["run", "recommended", "--out", str(out), "--set", *WORLDS[world], f"cohort.seed={seed}"])
    return json.loads((out / "results.json").read_text())


folder, *worlds = sys.argv[1:]
for world in worlds or WORLDS:
    runs = [trial(folder, world, seed) for seed in range(1, 6)]
    chosen = [run["policies"][0] for run in runs]
    values = [each["shipped_true_value"] for each in chosen]
    rows = [row for run in runs for row in run["policies"]]
    neural = [row["shipped_true_value"] for row in rows if "cql" in row["name"]]
    summary = {
        "world": world,
        "clinicians": round(runs[0]["clinicians"]["true_value"], 4),
        "mean": round(np.mean(values), 4),
        "least": round(min(values), 4),
        "judged": round(np.mean([each["true_value"] for each in chosen]), 4),
        "cql": round(np.mean(neural), 4),
        "chosen": [run["shipped"] for run in runs],
        "verdicts": [each["verdict"] for each in chosen],
    }
    print(json.dumps(summary), flush=True)
