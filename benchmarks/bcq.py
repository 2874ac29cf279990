"""dBCQ updates through Lightning against d3rlpy's DiscreteBCQ, at equal sizes and threads.

Each side's time is the median epoch after the first, so compiling is reported apart.
"""

import logging
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from harness import conclude, last_json_line, peer_python
from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback

from sepsis_data.batches import Whole
from sepsis_data.trajectories import Trajectories
from sepsis_rl.bcq import DiscreteBCQ

STAYS, STEPS, LATENT, ACTIONS, UPDATES, ROUNDS = 13_000, 13, 64, 25, 500, 5


def ours(stays, seeds):
    """Seconds an update for each seed, and seconds before the first epoch ended."""
    ends = [time.perf_counter()]
    clock = LambdaCallback(on_train_epoch_end=lambda *_: ends.append(time.perf_counter()))
    learner = DiscreteBCQ(
        n_features=LATENT, n_actions=ACTIONS, seeds=seeds, updates_per_epoch=UPDATES, compiled=True
    )
    Trainer(
        accelerator="cpu", max_epochs=ROUNDS + 1, callbacks=[clock], logger=False,
        enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False,
    ).fit(learner, Whole(stays))  # fmt: skip
    first, *rest = np.diff(ends)
    return np.median(rest) / UPDATES / len(seeds), first


def theirs(stays, threads):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "transitions.npz"
        np.savez(
            path, states=stays.states, actions=stays.actions,
            rewards=stays.rewards, terminals=stays.is_last.float(),
        )  # fmt: skip
        peer = peer_python("peers-d3rlpy.txt"), Path(__file__).with_name("bcq_peer.py")
        return last_json_line(*peer, path, threads, UPDATES, ROUNDS)["seconds"]


def main():
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    stays = Trajectories.of(
        torch.randn(STAYS * STEPS, LATENT),
        torch.randint(ACTIONS, (STAYS * STEPS,)),
        torch.full((STAYS,), STEPS),
        ACTIONS,
        survived=torch.rand(STAYS) < 0.8,
    )
    ratios = {1: [], 3: []}
    for threads in sorted({1, torch.get_num_threads()}):
        torch.set_num_threads(threads)
        peer = theirs(stays, threads)
        for n_seeds, found in ratios.items():
            each, first = ours(stays, list(range(n_seeds)))
            found.append(peer / each)
            print(
                f"{threads} thread(s), {n_seeds} seed(s): d3rlpy {peer * 1e3:.2f} ms, ours "
                f"{each * 1e3:.3f} ms a seed, {found[-1]:.1f}x; first epoch {first:.0f} s"
            )
    conclude("bcq", min(ratios[3]), one_seed=round(min(ratios[1]), 2))


if __name__ == "__main__":
    main()
