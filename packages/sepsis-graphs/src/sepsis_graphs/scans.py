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
    """y_t = mean over i <= t of ReLU(u_t + v_i), computed as u_t + mean of max(v_i, -u_t).

    `counts` is t + 1. `places` put the rows on a (steps, stays) grid, where a prefix is a view.
    """

    @staticmethod
    def forward(
        ctx: Any, u: Tensor, v: Tensor, counts: Tensor, places: Tensor, sizes: list[int]
    ) -> Tensor:
        grid = v.new_empty(len(sizes) * sizes[0], v.shape[1]).index_put_((places,), v)
        prefixes, f, y = _prefixes(grid, sizes), -u, torch.empty_like(u)
        for prefix, f_t, y_t in zip(prefixes, f.split(sizes), y.split(sizes), strict=True):
            torch.sum(torch.maximum(prefix, f_t), 0, out=y_t)
        ctx.save_for_backward(f, counts)
        ctx.prefixes, ctx.shape, ctx.places, ctx.sizes = prefixes, grid.shape, places, sizes
        return y.div_(counts).add_(u)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        (f, counts), sizes = ctx.saved_tensors, ctx.sizes
        gradient = gradient / counts
        to_grid, n_above = f.new_zeros(ctx.shape), torch.empty_like(f)
        rows = (each.split(sizes) for each in (f, gradient, n_above))
        for prefix, to_prefix, f_t, g_t, n_t in zip(
            ctx.prefixes, _prefixes(to_grid, sizes), *rows, strict=True
        ):
            # Comparing into floats is vectorised, and comparing into booleans is not.
            above = torch.gt(prefix, f_t, out=prefix.new_empty(prefix.shape))
            torch.sum(above, 0, out=n_t)
            to_prefix.addcmul_(above, g_t)
        return n_above.mul_(gradient), to_grid.index_select(0, ctx.places), None, None, None


def _prefixes(grid: Tensor, sizes: list[int]) -> list[Tensor]:
    """For each t, the (t + 1, sizes[t], width) steps so far of the stays that reach it."""
    width = grid.shape[1]
    strides = (sizes[0] * width, width, 1)
    return [grid.as_strided((t + 1, size, width), strides) for t, size in enumerate(sizes)]
