"""What models of the clinicians see, and which stays they learn from."""

import torch
from scipy.signal import lfilter
from torch import Tensor

from sepsis_data.trajectories import Stays, Trajectories

MEMORY = 0.6  # The weight that the average of earlier observations keeps at each step.


def with_history(log: Trajectories) -> Tensor:
    """(N, d) the state, a running average of observations, the previous action and the step."""
    running = torch.from_numpy(lfilter([1 - MEMORY], [1, -MEMORY], log.observations, axis=0))
    # The filter ran on across stays, so restart it from each stay's first observation.
    step = log.step[:, None]
    carried = (running - log.observations)[log.first][log.stay] * MEMORY ** step.double()
    clock = [step.log1p() - 1.5, step.clamp(max=40) / 10 - 1]
    columns = [log.states, running - carried, log.one_hot(log.previous_actions), *clock]
    return torch.cat([each.float() for each in columns], dim=1)


def hold_out(log: Trajectories, share: float, seed: int) -> tuple[Tensor, Tensor]:
    """Indices of the stays that are kept and held out. A patient's stays go together.

    A log of one patient cannot be split, and is both.
    """
    codes, patients = log.patients.unique(return_inverse=True)
    order = torch.randperm(len(codes), generator=torch.Generator().manual_seed(seed))
    held = order[patients] < max(1, round(share * len(codes)))
    return (~held | (len(codes) == 1)).nonzero()[:, 0], held.nonzero()[:, 0]


def at_most(log: Stays, rows: int, seed: int) -> Stays:
    """A random choice of whole stays, with about this many rows if the log has more."""
    if len(log.actions) <= rows:
        return log
    order = torch.randperm(len(log), generator=torch.Generator().manual_seed(seed))
    return log.select(order[: 1 + int((log.lengths[order].cumsum(0) < rows).sum())])
