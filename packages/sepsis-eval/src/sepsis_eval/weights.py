"""Importance weights for stays of any lengths, with no padding."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sepsis_data.errors import InputError
from sepsis_data.trajectories import UNKNOWN, Trajectories

MAX_LOG_WEIGHT = 300.0  # Keeps the square of an unnormalised weight finite.


def logged(table: Tensor, log: Trajectories, unknown: float) -> Tensor:
    """(..., N) the entries of a (..., N, K) table at the logged actions."""
    actions = log.actions.clamp(min=0).expand(table.shape[:-1]).unsqueeze(-1)
    return table.gather(-1, actions).squeeze(-1).masked_fill(log.actions == UNKNOWN, unknown)


def ratios(probabilities: Tensor, log: Trajectories) -> Tensor:
    """(..., N) rho_t = pi(a_t | s_t) / b(a_t | s_t); 1 where the action is unknown."""
    if log.propensities is None:
        raise InputError("Importance sampling needs the log's propensities, and it has none.")
    quotients = logged(probabilities, log, 1.0) / log.propensities.clamp(min=1e-30)
    return quotients.masked_fill(log.actions == UNKNOWN, 1.0)


def outcomes(log: Trajectories) -> Tensor:
    """(N,) the rewards whose sum is survival."""
    return log.survived[log.stay] * log.is_last


@dataclass(frozen=True, eq=False)
class Weighted:
    """B logged stays of N steps in all, weighted for one policy.

    Attributes:
        ratios: (N,) rho_t.
        rewards: (N,) r_t.
        lengths: (B,) steps in each stay.
        q: (N,) a model's Q(s_t, a_t), for the doubly robust estimators; else zeros.
        v: (N,) its V(s_t) under the policy.
        discount: gamma.
    """

    ratios: np.ndarray
    rewards: np.ndarray
    lengths: np.ndarray
    q: np.ndarray
    v: np.ndarray
    discount: float = 1.0

    @classmethod
    def of(
        cls,
        log: Trajectories,
        probabilities: Tensor,
        q: Tensor | None = None,
        rewards: Tensor | None = None,
        discount: float = 1.0,
    ) -> Self:
        """From (N, K) probabilities and Q-values. The return is survival unless given rewards."""
        rewards = outcomes(log) if rewards is None else rewards
        taken, expected = model_values(probabilities, q, log)
        return cls.of_rows(
            ratios(probabilities, log), rewards, log.lengths, taken, expected, discount
        )

    @classmethod
    def of_rows(
        cls,
        ratios: Tensor,
        rewards: Tensor,
        lengths: Tensor,
        q: Tensor,
        v: Tensor,
        discount: float = 1.0,
    ) -> Self:
        """From tensors that have the shapes of the attributes."""
        rho, r, taken, expected = (
            x.detach().cpu().double().numpy() for x in (ratios, rewards, q, v)
        )
        return cls(rho, r, lengths.cpu().long().numpy(), taken, expected, discount)

    @cached_property
    def first(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def last(self) -> np.ndarray:
        return self.first + self.lengths - 1

    @cached_property
    def step(self) -> np.ndarray:
        return np.arange(len(self.ratios)) - self.first.repeat(self.lengths)

    @cached_property
    def log_weights(self) -> np.ndarray:
        """(N,) ln w_t, the running product of the ratios; minus infinity after a ratio of 0."""
        zero = self.ratios == 0
        finite = self._running_sum(np.log(np.where(zero, 1, self.ratios)))
        return np.where(self._running_sum(zero) > 0, -np.inf, finite)

    @cached_property
    def weights(self) -> np.ndarray:
        """(N,) w_t."""
        return np.exp(self.log_weights.clip(max=MAX_LOG_WEIGHT))

    @cached_property
    def final_weights(self) -> np.ndarray:
        """(B,) each stay's last weight W, relative to the largest."""
        final = self.log_weights[self.last]
        return np.exp(final - _finite(final.max()))

    @cached_property
    def returns(self) -> np.ndarray:
        """(B,) G."""
        return self.by_stay(self.rewards)

    @cached_property
    def residuals(self) -> np.ndarray:
        """(N,) r_t + gamma V(s_t+1) - Q(s_t, a_t)."""
        following = np.roll(self.v, -1)
        following[self.last] = 0
        return self.rewards + self.discount * following - self.q

    def by_stay(self, values: np.ndarray) -> np.ndarray:
        """(B,) discounted sums of (N,) values."""
        return np.add.reduceat(values * self._discounts, self.first)

    @cached_property
    def spans(self) -> list["Span"]:
        """The steps in blocks that double in length, so that few stays are padded for long."""
        horizon = int(self.lengths.max())
        edges = [0, *(2**k for k in range(3, 32) if 2**k < horizon), horizon]
        return [Span.of(self, np.arange(start, stop)) for start, stop in pairwise(edges)]

    @cached_property
    def _discounts(self) -> np.ndarray:
        return self.discount**self.step

    def _running_sum(self, values: np.ndarray) -> np.ndarray:
        total = values.cumsum()
        return total - (total - values)[self.first].repeat(self.lengths)


@dataclass(frozen=True, eq=False)
class Span:
    """T consecutive steps of the b stays that reach them, with weights relative to each step's top.

    A stay that has ended keeps its last weight in every later total.

    Attributes:
        stays: (b,) their indices.
        tables: (3, T, b) the weights, and the weights times discounted rewards and residuals.
        ended: (B,) the relative weights of the other stays.
        ended_scales: (T, 1) what puts those on each step's scale.
    """

    stays: np.ndarray
    tables: np.ndarray
    ended: np.ndarray
    ended_scales: np.ndarray

    @classmethod
    def of(cls, log: Weighted, steps: np.ndarray) -> Self:
        reaches, steps = log.lengths > steps[0], steps[:, None]
        rows = np.minimum(log.first[reaches] + steps, log.last[reaches])
        ended = np.where(reaches, -np.inf, log.log_weights[log.last])
        tops = _finite(log.log_weights[rows].max(1, keepdims=True, initial=ended.max()))
        weights = np.exp(log.log_weights[rows] - tops)
        counted = weights * log.discount**steps * (steps < log.lengths[reaches])
        tables = np.stack([weights, counted * log.rewards[rows], counted * log.residuals[rows]])
        ended_weights = np.exp(ended - _finite(ended.max()))
        return cls(np.flatnonzero(reaches), tables, ended_weights, np.exp(ended.max() - tops))

    def weighted_means(self, counts: np.ndarray, residuals: bool) -> np.ndarray:
        """(R,) each step's weighted mean of the rewards or residuals, summed over the steps."""
        counted = counts if len(self.stays) == len(counts) else counts[self.stays]
        totals, sums = summed(self.tables[[0, 1 + residuals]], counted)
        totals += self.ended_scales * summed(self.ended, counts)
        return (sums / np.maximum(totals, 1e-300)).sum(0)


def summed(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(..., B) values and (B, R) counts -> (..., R) sums, multiplied in the counts' precision."""
    table = values.reshape(-1, len(counts))
    scales = np.abs(table).max(1, keepdims=True) + 1e-300
    table = table / scales
    table[np.abs(table) < np.finfo(counts.dtype).tiny] = 0  # Denormal numbers are very slow.
    return (scales * (table.astype(counts.dtype) @ counts)).reshape(*values.shape[:-1], -1)


def model_values(
    probabilities: Tensor, q: Tensor | None, log: Trajectories
) -> tuple[Tensor, Tensor]:
    """(..., N) Q(s_t, a_t) and V(s_t) from (..., N, K) Q-values; zeros without them."""
    if q is None:
        zeros = probabilities.new_zeros(probabilities.shape[:-1])
        return zeros, zeros
    expected = (probabilities * q).sum(-1)
    return torch.where(log.actions == UNKNOWN, expected, logged(q, log, 0.0)), expected


def _finite(scale: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(scale), scale, 0.0)
