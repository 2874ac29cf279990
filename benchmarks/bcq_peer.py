"""d3rlpy's DiscreteBCQ at the sizes of bcq.py. Runs in the peers' environment."""

import json
import sys
import time

import d3rlpy
import numpy as np
import torch

data_path, threads, updates, rounds = sys.argv[1], *map(int, sys.argv[2:])
torch.set_num_threads(threads)
data = np.load(data_path)
dataset = d3rlpy.dataset.MDPDataset(
    data["states"], data["actions"], data["rewards"], data["terminals"], action_size=25
)
learner = d3rlpy.algos.DiscreteBCQConfig(
    encoder_factory=d3rlpy.models.VectorEncoderFactory([64, 64]),
    batch_size=128,
    learning_rate=1e-3,
    action_flexibility=0.3,
    beta=0.01,
).create()
ends = []
learner.fit(
    dataset,
    n_steps=updates * (rounds + 1),
    n_steps_per_epoch=updates,
    save_interval=rounds + 2,
    show_progress=False,
    logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
    epoch_callback=lambda *_: ends.append(time.perf_counter()),
)
print(json.dumps({"seconds": float(np.median(np.diff(ends))) / updates}))
