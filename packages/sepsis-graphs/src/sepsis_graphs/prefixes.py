"""The timestep nodes of many snapshots, for layers too deep for snapshots to share them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sepsis_graphs.timeline import Timeline

SHORT = 4  # Snapshots of up to this many steps go together.


class Prefixes:
    """The snapshots of S places of a timeline, each padded to L nodes.

    Nodes are (S L, width) rows. Padding follows a snapshot's last node, so it reaches no other.

    Attributes:
        places: Those of the timeline.
        step: (S L,) each node's place in its snapshot.
    """

    def __init__(self, timeline: Timeline, places: slice, length: int) -> None:
        last = timeline.step[places].unsqueeze(1)
        step = torch.arange(length, device=last.device)
        self.places, self.step = places, step.repeat(len(last))
        self._is_node = step <= last
        self._shown = timeline.earlier(places, step.minimum(last)).flatten()

    @classmethod
    def covering(cls, timeline: Timeline, nodes_at_once: int) -> Iterator[Self]:
        """Every snapshot, in order. Those that go together are within a factor of two in size."""
        sizes = np.arange(1, len(timeline.sizes) + 1).repeat(timeline.sizes)
        # Neither term ever falls, so their sum changes where either does.
        groups = np.ceil(np.log2(sizes.clip(min=SHORT))) + sizes.cumsum() // nodes_at_once
        edges = [0, *(np.flatnonzero(np.diff(groups)) + 1).tolist(), len(sizes)]
        for start, stop in pairwise(edges):
            yield cls(timeline, slice(start, stop), int(sizes[start:stop].max(initial=1)))

    def spread(self, x: Tensor) -> Tensor:
        """Each node's row of `x`, which has one for each place of the timeline."""
        return x.index_select(0, self._shown)

    def add(self, nodes: Tensor, x: Tensor) -> Tensor:
        """Each node plus its snapshot's row of the (S, width) `x`."""
        return (self._grid(nodes) + x.unsqueeze(1)).flatten(0, 1)

    def previous(self, nodes: Tensor) -> Tensor:
        """The node before, and zeros for a first one."""
        return F.pad(self._grid(nodes), (0, 0, 1, -1)).flatten(0, 1)

    def mean(self, nodes: Tensor) -> Tensor:
        """(S, width)"""
        return self._weighted(nodes, self._is_node) / self._is_node.sum(1, keepdim=True)

    def attention(self, nodes: Tensor, scores: Tensor) -> Tensor:
        """(S, width) the mean, weighted by the softmax of the nodes' scores."""
        scores = self._grid(scores).masked_fill(~self._is_node, -torch.inf)
        return self._weighted(nodes, scores.softmax(1))

    def _weighted(self, nodes: Tensor, weights: Tensor) -> Tensor:
        return (weights.to(nodes.dtype).unsqueeze(1) @ self._grid(nodes)).squeeze(1)

    def _grid(self, nodes: Tensor) -> Tensor:
        return nodes.unflatten(0, self._is_node.shape)
