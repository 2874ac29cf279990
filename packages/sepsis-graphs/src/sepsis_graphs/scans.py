"""Loops over time with their gradients, on (N, width) rows in a `Timeline`'s order.

Autograd would keep every term of these sums. Written out, they keep one row for each step.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function


class Take(Function):
    """x[rows] where no row repeats, so the gradient is a copy and needs no slow scatter-add."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rows: Tensor) -> Tensor:
        ctx.rows, ctx.shape = rows, x.shape
        return x.index_select(0, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.new_zeros(ctx.shape).index_put_((ctx.rows,), gradient), None


class RunningAverage(Function):
    """y_t = (1 - w_t) y_{t-1} + w_t x_t, from y_0 = x_0. `w` is (N, 1)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, w: Tensor, sizes: list[int]) -> Tensor:
        y = x * w
        for (before, now), keep in zip(
            pairwise(y.split(sizes)), (1 - w).split(sizes)[1:], strict=True
        ):
            now.addcmul_(before[: now.shape[0]], keep)
        ctx.save_for_backward(x, w, y)
        ctx.sizes = sizes
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (x, w, y), sizes = ctx.saved_tensors, ctx.sizes
        total = gradient.clone()
        steps = zip(pairwise(total.split(sizes)), (1 - w).split(sizes)[1:], strict=True)
        for (before, now), keep in reversed(list(steps)):
            before[: now.shape[0]].addcmul_(now, keep)
        if not ctx.needs_input_grad[1]:
            return total * w, None, None
        earlier = [each[:size] for each, size in zip(y.split(sizes), sizes[1:], strict=False)]
        change = x - torch.cat([torch.zeros_like(x[: sizes[0]]), *earlier])
        return total * w, torch.linalg.vecdot(total, change).unsqueeze(1), None


class PrefixReluMean(Function):
    """y_t = mean over i <= t of ReLU(u_t + v_i), computed as u_t + mean of max(v_i, -u_t)."""

    @staticmethod
    def forward(ctx: Any, u: Tensor, v: Tensor, sizes: list[int]) -> Tensor:
        floor, y = -u, torch.empty_like(u)
        history = v.new_empty(len(sizes), sizes[0], v.shape[1])
        steps = zip(sizes, v.split(sizes), floor.split(sizes), y.split(sizes), strict=True)
        for t, (size, v_t, floor_t, y_t) in enumerate(steps):
            prefix = history[: t + 1, :size]
            prefix[t] = v_t
            torch.sum(torch.maximum(prefix, floor_t), 0, out=y_t)
        counts = torch.repeat_interleave(torch.tensor(sizes)).add(1).to(u).unsqueeze(1)
        ctx.save_for_backward(floor, history, counts)
        ctx.sizes = sizes
        return torch.addcdiv(u, y, counts)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (floor, history, counts), sizes = ctx.saved_tensors, ctx.sizes
        share, n_active = gradient / counts, torch.empty_like(floor)
        to_history = torch.zeros_like(history)
        steps = zip(
            sizes, floor.split(sizes), share.split(sizes), n_active.split(sizes), strict=True
        )
        for t, (size, floor_t, share_t, n_active_t) in enumerate(steps):
            prefix = history[: t + 1, :size]
            # Comparing into floats is vectorised, and comparing into booleans is not.
            active = torch.gt(prefix, floor_t, out=prefix.new_empty(prefix.shape))
            torch.sum(active, 0, out=n_active_t)
            to_history[: t + 1, :size].addcmul_(active, share_t)
        to_v = torch.cat([each[:size] for each, size in zip(to_history, sizes, strict=True)])
        return n_active.mul_(share), to_v, None
