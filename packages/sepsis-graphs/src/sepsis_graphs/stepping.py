"""A graph network on one step at a time, from running sums in place of the whole stay."""

import torch
from torch import Tensor

from sepsis_graphs.network import SnapshotNetwork
from sepsis_graphs.timeline import Timeline


class LatestStep(Timeline):
    """The timeline of B stays at their latest step alone, with a memory for the steps before.

    Each method takes its columns of the memory in turn and leaves new ones, so a network must
    call them in the same order at every step. The first column is the step's number.
    """

    def __init__(self, x: Tensor, memory: Tensor | None) -> None:
        self._unread, self._kept = memory, list[Tensor]()
        self._count = self._keep(self._take(x[:, :1]) + 1)
        self.step = self._count[:, 0] - 1

    @property
    def memory(self) -> Tensor:
        """(B, M) what the next step needs."""
        return torch.cat(self._kept, 1)

    def previous(self, x: Tensor) -> Tensor:
        return self._take(self._keep(x))

    def running_mean(self, x: Tensor) -> Tensor:
        return self._average(x, 1 / self._count)

    def running_attention(self, x: Tensor, scores: Tensor) -> Tensor:
        scores = scores.unsqueeze(1)
        normaliser = scores if self._unread is None else self._take(scores).logaddexp(scores)
        return self._average(x, (scores - self._keep(normaliser)).exp())

    def prefix_relu_mean(self, u: Tensor, v: Tensor) -> Tensor:
        # Its columns grow with each step, so it takes all that are left.
        every_v = v if self._unread is None else torch.cat([self._unread, v], 1)
        every_v = self._keep(every_v).unflatten(1, (-1, v.shape[1]))
        return (every_v + u.unsqueeze(1)).relu_().mean(1)

    def _average(self, x: Tensor, weight: Tensor) -> Tensor:
        return self._keep(self._take(x) * (1 - weight) + x * weight)

    def _take(self, like: Tensor) -> Tensor:
        if self._unread is None:
            return torch.zeros_like(like)
        taken, self._unread = self._unread.tensor_split([like.shape[1]], 1)
        return taken

    def _keep(self, x: Tensor) -> Tensor:
        self._kept.append(x)
        return x


def advance(
    network: SnapshotNetwork, nodes: Tensor, static: Tensor, actions: Tensor, memory: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The output for each stay's next snapshot, and the new memory.

    `nodes` (B, D) are the new timestep nodes, and `actions` (B,) those that led to them.
    """
    timeline = LatestStep(nodes, memory)
    patient = static if static.shape[1] else nodes.new_ones(len(nodes), 1)
    pooled = network.pool(*network.first_layer(patient, nodes, actions, timeline), timeline)
    if pooled is None:
        raise ValueError("a stack this deep needs the whole stay: use its `last`")
    return network.readout(pooled), timeline.memory
