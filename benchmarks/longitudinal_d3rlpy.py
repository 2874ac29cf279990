"""d3rlpy's side of longitudinal.py. Runs in the peers' environment."""

import json
import sys
import time
from types import SimpleNamespace

import d3rlpy
import numpy as np
import torch

path, n_actions, updates, threads = sys.argv[1], *map(int, sys.argv[2:])
torch.set_num_threads(threads)
data = dict(np.load(path))


class StateEncoder(d3rlpy.models.torch.encoders.VectorEncoder):
    """The policy's advice travels as a last column, which the Q-network must not see."""

    def forward(self, x):
        return super().forward(x[:, :-1])


class StateEncoderFactory(d3rlpy.models.VectorEncoderFactory):
    def create(self, observation_shape):
        return StateEncoder((observation_shape[0] - 1,), self.hidden_units)


def value(advice):
    d3rlpy.seed(0)
    states = np.c_[data["states"], advice].astype(np.float32)
    dataset = d3rlpy.dataset.MDPDataset(
        states, data["actions"], data["rewards"], data["terminals"], action_size=n_actions
    )
    policy = SimpleNamespace(impl=SimpleNamespace(predict_best_action=lambda x: x[:, -1].long()))
    config = d3rlpy.ope.FQEConfig(
        encoder_factory=StateEncoderFactory([64, 64]), batch_size=128, learning_rate=2e-3, gamma=1.0
    )
    fqe = d3rlpy.ope.DiscreteFQE(algo=policy, config=config)
    fqe.fit(
        dataset,
        n_steps=updates,
        n_steps_per_epoch=updates,
        save_interval=2,
        show_progress=False,
        logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
    )
    return float(fqe.predict_value(states[data["first"]], advice[data["first"]]).mean())


start = time.perf_counter()
values = [value(advice) for advice in data["advice"]]
print(json.dumps({"seconds": time.perf_counter() - start, "values": values}))
