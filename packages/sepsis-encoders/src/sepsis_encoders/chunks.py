"""Row-wise work whose temporaries are far wider than its inputs and its result."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

ROWS_AT_ONCE = 512
ROWS_KEPT = 4096


def in_chunks(function: Callable[..., Tensor], *rows: Tensor) -> Tensor:
    """`function(*rows)`, in pieces small enough for the processor's cache.

    Above `ROWS_KEPT` rows, the backward pass repeats each piece in place of storing it.
    """
    chunks = zip(*(each.split(ROWS_AT_ONCE) for each in rows), strict=True)
    if len(rows[0]) > ROWS_KEPT and torch.is_grad_enabled():
        return torch.cat([checkpoint(function, *each, use_reentrant=False) for each in chunks])
    return torch.cat([function(*each) for each in chunks])
