"""One of d3rlpy's learners at the sizes of learners.py. Runs in the peers' environment."""

import json
import sys
import time

import d3rlpy
import numpy as np
import torch

name, data_path, threads, updates, rounds = *sys.argv[1:3], *map(int, sys.argv[3:])
torch.set_num_threads(threads)
data = np.load(data_path)
dataset = d3rlpy.dataset.MDPDataset(
    data["states"], data["actions"], data["rewards"], data["terminals"], action_size=25
)
sizes = {"encoder_factory": d3rlpy.models.VectorEncoderFactory([64, 64]), "batch_size": 128}
configs = {
    "bcq": d3rlpy.algos.DiscreteBCQConfig(action_flexibility=0.3, beta=0.01, **sizes),
    "dqn": d3rlpy.algos.DoubleDQNConfig(**sizes),
    "cql": d3rlpy.algos.DiscreteCQLConfig(**sizes),
    "cloning": d3rlpy.algos.DiscreteBCConfig(**sizes),
}
learner = configs["dqn" if name == "fqe" else name].create()
if name == "fqe":
    learner.build_with_dataset(dataset)
    learner = d3rlpy.ope.DiscreteFQE(learner, d3rlpy.ope.FQEConfig(**sizes))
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
print(json.dumps({"seconds": float(np.diff(ends).min()) / updates}))
