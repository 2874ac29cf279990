"""Loaders of whole stays, which give the same batches on any number of ranks."""

from collections.abc import Iterator

import numpy as np
import torch

from sepsis_data.trajectories import Trajectories


class Batches:
    """Batches of whole stays, shuffled anew each epoch if there is a seed.

    Under DDP each rank takes its share of the same batch, which may be empty. No stay is
    repeated to fill a rank, so any number of ranks sees exactly what one rank sees.
    """

    def __init__(self, stays: Trajectories, batch_size: int, seed: int | None = None) -> None:
        self.stays, self.batch_size, self.seed, self.epoch = stays, batch_size, seed, 0
        self.sampler, self.batch_sampler = self, None  # Where Lightning looks for `set_epoch`.

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-len(self.stays) // self.batch_size)

    def __iter__(self) -> Iterator[Trajectories]:
        order = np.arange(len(self.stays))
        if self.seed is not None:
            np.random.default_rng([self.seed, self.epoch]).shuffle(order)
        for batch in torch.from_numpy(order).split(self.batch_size):
            yield self.stays.select(batch[rank_share()])


class Whole:
    """One batch an epoch: all the stays, on every rank."""

    def __init__(self, stays: Trajectories) -> None:
        self.stays = stays

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Trajectories]:
        yield self.stays


def rank_share() -> slice:
    """This process's part of a sequence that every rank holds."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return slice(torch.distributed.get_rank(), None, torch.distributed.get_world_size())
    return slice(None)
