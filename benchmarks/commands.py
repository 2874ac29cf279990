"""Each command and recipe on tables of three sizes, with stays of 20 and of 336 steps.

python benchmarks/commands.py FOLDER [small usual large] [20 336] [commands RECIPE ...]

Whatever is left out means all of its kind. "commands" are `quickstart` and all but `run`.
"""

import json
import shutil
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import sepsis

from sepsis import load_policy, load_risk_model

SIZES = {"small": 20_000, "usual": 200_000, "large": 2_000_000}  # Steps in all.
SIGNS = ["sofa", "sirs", "shock_index", "lactate", *(f"sign_{each}" for each in range(34))]
ONE_EPOCH = ["trainer.max_epochs=1"]
# The long recipes are cut where they only repeat their work.
RECIPES = {
    "recommended": [],
    "steroids": [],
    "maternal": [f"learners.{each}.model.updates_per_epoch=400" for each in ("limited", "plain")],
    "action-influence": ["seeds=[0]"],
    "triplet-gcn": ["splits=2"],
    "encoders": ONE_EPOCH,
    "graph-bcq": ONE_EPOCH,
    "graph-ablations": ONE_EPOCH,
}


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
        "pregnancy": (rng.random(stays) < 0.05).astype(int),
    }
    return frame.assign(
        **{name: values.repeat(length) for name, values in each_stay.items()},
        step=np.tile(np.arange(length), stays),
        fluid=need["sirs"] * 300,
        vasopressor=need["sofa"] / 5,
    )


def in_python(work, data):
    start, before = time.perf_counter(), time.process_time()
    work(data)
    spent = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - before}
    return {name: round(value, 1) for name, value in spent.items()}


def commands(folder, frame):
    cohort, run = folder / "cohort", folder / "run"
    frame.to_parquet(folder / "table.parquet")
    yield "cohort", sepsis("cohort", folder / "table.parquet", "--out", cohort)
    if frame["step"].max() < 20:  # A simulator's stays have their own lengths.
        stays = ["--episodes", frame["stay"].nunique(), "--out", folder / "simulated"]
        yield "simulate", sepsis("simulate", "icu-sepsis", *stays)
    fit = ["--config", "encoders/sage.yaml", "--data.source", cohort, "--trainer.max_epochs", 1]
    yield "fit", sepsis("fit", *fit, "--trainer.default_root_dir", folder / "fitted")
    yield "run quickstart", sepsis("run", "quickstart", "--data", cohort, "--out", run)
    yield "recommend", sepsis("recommend", run, cohort, "--out", folder / "advice.csv")
    yield "export", sepsis("export", run, cohort, "--out", folder / "exported")
    yield "evaluate", sepsis("evaluate", cohort, "--policy", run, "--out", folder / "judged")
    yield "plot", sepsis("plot", run, 0, "--out", folder / "course.png")
    yield "recommend in Python", in_python(load_policy(run).recommend, frame)


def recipe(folder, frame, name):
    if name == "steroids":
        frame = frame.drop(columns="vasopressor").rename(columns={"fluid": "steroid"})
    frame.to_parquet(data := folder / "table.parquet")
    settings, run = ["--set", *RECIPES[name]] if RECIPES[name] else [], folder / "run"
    yield f"run {name}", sepsis("run", name, "--data", data, "--out", run, *settings)
    if name == "triplet-gcn":
        yield "risk", sepsis("risk", run, data, "--out", folder / "risks.csv")
        yield "risk in Python", in_python(load_risk_model(run).predict, frame)


root, *words = sys.argv[1:]
kinds = SIZES, ["20", "336"], ["commands", *RECIPES]
if unknown := set(words).difference(*kinds):
    sys.exit(f"Unknown: {', '.join(unknown)}\n\n{__doc__}")
for size, length, name in product(*([x for x in kind if x in words] or kind for kind in kinds)):
    frame, folder = table(SIZES[size] // int(length), int(length)), Path(root, name + size + length)
    folder.mkdir(parents=True)
    timings = commands(folder, frame) if name == "commands" else recipe(folder, frame, name)
    for work, spent in timings:
        print(json.dumps({"size": size, "length": length, "work": work, **spent}), flush=True)
    shutil.rmtree(folder)
