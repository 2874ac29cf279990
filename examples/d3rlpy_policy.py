"""Train d3rlpy's discrete CQL on exported states, and write its advice for the test patients.

sepsis export RUN DATA --out exported
python examples/d3rlpy_policy.py exported cql.csv [UPDATES]  # needs d3rlpy and pyarrow
sepsis evaluate DATA --policy RUN cql.csv --out judged
"""

import json
import sys
from pathlib import Path

import d3rlpy
import numpy as np
import pandas as pd

exported, out = map(Path, sys.argv[1:3])
updates = int(sys.argv[3]) if sys.argv[3:] else 5000
n_actions = json.loads((exported / "export.json").read_text())["n_actions"]
steps = pd.read_parquet(exported / "steps.parquet")
is_complete = steps["action"].notna().groupby(steps["stay"]).transform("all")
train, test = steps[(steps["split"] == "train") & is_complete], steps[steps["split"] == "test"]

dataset = d3rlpy.dataset.MDPDataset(
    observations=train.filter(like="z_").to_numpy(),
    actions=train["action"].to_numpy(dtype=int),
    rewards=train["reward"].to_numpy(),
    terminals=train["terminal"].to_numpy(dtype=float),
    action_size=n_actions,
)
d3rlpy.seed(0)
cql = d3rlpy.algos.DiscreteCQLConfig(learning_rate=1e-3, target_update_interval=500).create()
cql.fit(
    dataset, updates, n_steps_per_epoch=updates, logger_adapter=d3rlpy.logging.NoopAdapterFactory()
)

chosen = np.eye(n_actions)[cql.predict(test.filter(like="z_").to_numpy())]
advice = test[["stay", "step"]].join(pd.DataFrame(chosen, test.index).add_prefix("p_"))
advice.to_csv(out, index=False)
