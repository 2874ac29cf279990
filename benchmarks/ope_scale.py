"""Time and memory of `sepsis evaluate` with seven policy files, at MIMIC's size and ten times it.

python benchmarks/ope_scale.py [STAYS ...]

There is no peer: the ratio is the aim of 30 s over our time at the first size.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import conclude, sepsis

from sepsis_data.simulators import load_simulator

AIM = 30
SIZES = [18_573, 190_000]  # The second has about 2 million steps.


def measured(stays):
    world = load_simulator("perfusion", structure=1)
    cohort, rules = world.log(stays, seed=1), [name for name in world.rules if name != "clinicians"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # As a plain table, so that no time goes to the simulator's true values.
        table = cohort.steps.drop(columns=cohort.columns.doses)
        table.merge(cohort.stays.drop(columns="end")).to_parquet(folder / "log.parquet")
        for rule in rules:
            advice = pd.DataFrame(world.replay(world.rules[rule], cohort)).add_prefix("p_")
            table[["stay", "step"]].join(advice).to_parquet(folder / f"{rule}.parquet")
        policies = [folder / f"{rule}.parquet" for rule in rules]
        spent = sepsis(
            "evaluate", folder / "log.parquet", "--policy", *policies, "--out", folder / "out"
        )
    return {"stays": stays, "steps": len(table), "policies": len(rules), **spent}


if __name__ == "__main__":
    sizes = [measured(int(stays)) for stays in sys.argv[1:] or SIZES]
    conclude("ope_scale", AIM / sizes[0]["seconds"], sizes=sizes)
