"""The sums over stays that importance sampling is made of, for many resamples in few products."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sepsis_eval.weights import Weighted, finite


class Table:
    """(M, B) values of stays. `table @ counts` gives (M, R) sums, in the counts' precision."""

    def __init__(self, values: np.ndarray) -> None:
        self.scales = np.abs(values).max(1, keepdims=True) + 1e-300
        self.exact = values / self.scales

    def __matmul__(self, counts: np.ndarray) -> np.ndarray:
        return self.scales * ((self._single if counts.dtype == np.float32 else self.exact) @ counts)

    @cached_property
    def _single(self) -> np.ndarray:
        # Denormal numbers are very slow.
        return np.where(np.abs(self.exact) < 1e-30, 0, self.exact).astype(np.float32)


class Totals(NamedTuple):
    """(R,) sums over the stays of each resample. W is relative to the largest."""

    stays: np.ndarray
    ordinary: np.ndarray
    per_decision: np.ndarray
    start_values: np.ndarray
    corrections: np.ndarray
    weights: np.ndarray
    weighted_returns: np.ndarray
    squared_weights: np.ndarray


class Span:
    """Consecutive steps of the stays that reach them, with weights relative to each step's top.

    A stay that has ended keeps its last weight in every later total.
    """

    def __init__(self, log: Weighted, start: int, stop: int) -> None:
        reaches, steps = log.lengths > start, np.arange(start, stop)[:, None]
        rows = np.minimum(log.first[reaches] + steps, log.last[reaches])
        ended = np.where(reaches, -np.inf, log.log_weights[log.last])
        tops = finite(log.log_weights[rows].max(1, keepdims=True, initial=ended.max()))
        weights = np.exp(log.log_weights[rows] - tops)
        counted = weights * log.discount**steps * (steps < log.lengths[reaches])
        columns = [weights, counted * log.rewards[rows], counted * log.residuals[rows]]
        self.table = Table(np.concatenate(columns))
        self.stays = slice(None) if reaches.all() else np.flatnonzero(reaches)
        self.ended, self.ended_scales = (
            np.exp(ended - finite(ended.max())),
            np.exp(ended.max() - tops),
        )

    def weighted_means(self, counts: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """(2, R) of rewards and residuals, over these steps. `ended` sums `self.ended`."""
        sums = (self.table @ counts[self.stays]).reshape(3, -1, counts.shape[1])
        return (sums[1:] / np.maximum(sums[0] + self.ended_scales * ended, 1e-300)).sum(1)


class Summands:
    """What each stay of a weighted log adds to the sums."""

    def __init__(self, log: Weighted) -> None:
        self.log = log

    @cached_property
    def totals(self) -> Table:
        log = self.log
        columns = Totals(
            stays=np.ones(len(log.lengths)),
            ordinary=log.weights[log.last] * log.returns,
            per_decision=log.by_stay(log.weights * log.rewards),
            start_values=log.v[log.first],
            corrections=log.by_stay(log.weights * log.residuals),
            weights=log.final_weights,
            weighted_returns=log.final_weights * log.returns,
            squared_weights=log.final_weights**2,
        )
        return Table(np.stack(columns))

    @cached_property
    def spans(self) -> list[Span]:
        """Each is twice as long as the last, so that few stays are padded for long."""
        horizon = int(self.log.lengths.max())
        edges = [0, *(2**k for k in range(3, 32) if 2**k < horizon), horizon]
        return [Span(self.log, start, stop) for start, stop in pairwise(edges)]

    @cached_property
    def ended(self) -> Table:
        return Table(np.stack([span.ended for span in self.spans]))


@dataclass(frozen=True, eq=False)
class Sums:
    """The sums for (B, R) counts of each stay in R resamples."""

    summands: Summands
    counts: np.ndarray

    @cached_property
    def totals(self) -> Totals:
        return Totals(*self.summands.totals @ self.counts)

    @cached_property
    def step_means(self) -> np.ndarray:
        """(2, R) each step's weighted mean reward and residual, discounted and summed."""
        spans = zip(self.summands.spans, self.summands.ended @ self.counts, strict=True)
        return np.sum([span.weighted_means(self.counts, ended) for span, ended in spans], axis=0)


def quotient(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
