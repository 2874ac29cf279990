"""Updates of each learner through Lightning against d3rlpy's, at equal sizes and threads.

Each side's time is its fastest epoch after the first, so compiling is reported apart.
"""

import logging
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import conclude, last_json_line, peer_python
from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback

from sepsis_data.batches import Whole
from sepsis_data.trajectories import Trajectories
from sepsis_eval.fqe import FittedQ
from sepsis_rl.bcq import DiscreteBCQ
from sepsis_rl.cloning import Cloning
from sepsis_rl.cql import DiscreteCQL
from sepsis_rl.dqn import DoubleDQN

STAYS, STEPS, LATENT, ACTIONS, UPDATES, ROUNDS = 13_000, 13, 64, 25, 500, 5
KINDS = {"bcq": DiscreteBCQ, "dqn": DoubleDQN, "cql": DiscreteCQL, "cloning": Cloning}


def transitions():
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    rows, lengths = STAYS * STEPS, torch.full((STAYS,), STEPS)
    states, actions = torch.randn(rows, LATENT), torch.randint(ACTIONS, (rows,))
    return Trajectories.of(states, actions, lengths, ACTIONS, survived=torch.rand(STAYS) < 0.8)


def ours(name, stays, stacked):
    """Seconds an update for each of `stacked` seeds or policies, and for the first epoch."""
    if name == "fqe":
        kind = partial(FittedQ, torch.rand(stacked, len(stays.actions), ACTIONS).softmax(-1))
    else:
        kind = partial(KINDS[name], n_actions=ACTIONS, seeds=list(range(stacked)))
    learner = kind(n_features=LATENT, hidden=[64, 64], updates_per_epoch=UPDATES, compiled=True)
    ends = [time.perf_counter()]
    clock = LambdaCallback(on_train_epoch_end=lambda *_: ends.append(time.perf_counter()))
    Trainer(
        accelerator="cpu", max_epochs=ROUNDS + 1, callbacks=[clock], logger=False,
        enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False,
    ).fit(learner, Whole(stays))  # fmt: skip
    first, *rest = np.diff(ends)
    return min(rest) / UPDATES / stacked, first


def theirs(name, stays):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "transitions.npz"
        np.savez(
            path, states=stays.states, actions=stays.actions,
            rewards=stays.rewards, terminals=stays.is_last.float(),
        )  # fmt: skip
        peer = peer_python("peers-d3rlpy.txt"), Path(__file__).with_name("learners_peer.py")
        return last_json_line(*peer, name, path, torch.get_num_threads(), UPDATES, ROUNDS)[
            "seconds"
        ]


def compare(name, stays):
    """d3rlpy's time over ours with three seeds stacked, and with one."""
    peer, ratios = theirs(name, stays), []
    for stacked in (3, 1):
        each, first = ours(name, stays, stacked)
        ratios.append(peer / each)
        print(
            f"{name}, {torch.get_num_threads()} thread(s), {stacked} stacked: "
            f"d3rlpy {peer * 1e3:.2f} ms, ours {each * 1e3:.3f} ms each, "
            f"{ratios[-1]:.1f}x; first epoch {first:.0f} s"
        )
    return ratios


if __name__ == "__main__":
    stays = transitions()
    three, one = np.min([compare(name, stays) for name in ("dqn", "cql", "cloning", "fqe")], axis=0)
    conclude("learners", three, one_seed=round(one, 2))
