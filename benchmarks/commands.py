"""Each command on tables of three sizes, with stays of 20 and of 336 steps.

python benchmarks/commands.py FOLDER [small usual large] [RECIPE ...]

Without a recipe it times `quickstart`, and the commands that use its run.
"""

import json
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import sepsis

from sepsis import load_policy

SIZES = {"small": 20_000, "usual": 200_000, "large": 2_000_000}  # Steps in all.
SIGNS = ["sofa", "sirs", "shock_index", "lactate", *(f"sign_{each}" for each in range(34))]


def table(stays, length):
    """Signs that drift, doses that follow them, and deaths that follow the last ones."""
    rng = np.random.default_rng(0)
    drift = rng.normal(size=(stays, length, len(SIGNS))).astype("float32")
    for step in range(1, length):
        drift[:, step] = 0.9 * drift[:, step - 1] + 0.44 * drift[:, step]
    frame = pd.DataFrame(drift.reshape(-1, len(SIGNS)) + 5, columns=SIGNS)
    need = (frame[SIGNS[:2]] - 5 + rng.normal(size=(len(frame), 2))).clip(lower=0)
    each_stay = {
        "stay": np.arange(stays),
        "age": rng.integers(18, 90, stays),
        "died": (drift[:, -1, 0] + rng.normal(size=stays) > 1).astype(int),
    }
    return frame.assign(
        **{name: values.repeat(length) for name, values in each_stay.items()},
        step=np.tile(np.arange(length), stays),
        fluid=need["sirs"] * 300,
        vasopressor=need["sofa"] / 5,
    )


def in_python(run, frame):
    policy, start, before = load_policy(run), time.perf_counter(), time.process_time()
    policy.recommend(frame)
    spent = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - before}
    return {name: round(value, 1) for name, value in spent.items()}


def timings(folder, frame, recipes):
    cohort, run = folder / "cohort", folder / "quickstart"
    folder.mkdir(parents=True)
    frame.to_parquet(folder / "table.parquet")
    yield "cohort", sepsis("cohort", folder / "table.parquet", "--out", cohort)
    for name in recipes or ["quickstart"]:
        yield f"run {name}", sepsis("run", name, "--data", cohort, "--out", folder / name)
    if not recipes:
        yield "recommend", sepsis("recommend", run, cohort, "--out", folder / "advice.csv")
        yield "export", sepsis("export", run, cohort, "--out", folder / "exported")
        yield "evaluate", sepsis("evaluate", cohort, "--policy", run, "--out", folder / "judged")
        yield "plot", sepsis("plot", run, 0, "--out", folder / "course.png")
        yield "recommend in Python", in_python(run, frame)


root, *chosen = sys.argv[1:]
recipes = [each for each in chosen if each not in SIZES]
for size, length in product([each for each in chosen if each in SIZES] or SIZES, (20, 336)):
    frame = table(SIZES[size] // length, length)
    for work, spent in timings(Path(root, f"{size}-{length}"), frame, recipes):
        print(json.dumps({"size": size, "length": length, "work": work, **spent}), flush=True)
