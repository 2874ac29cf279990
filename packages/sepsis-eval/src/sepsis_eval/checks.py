"""What a table of action probabilities must satisfy before it is judged."""

import torch
from torch import Tensor

from sepsis_data.errors import InputError
from sepsis_data.trajectories import Trajectories

TOLERANCE = 0.02  # Room for a file that was written with few decimals.


def checked(probabilities: Tensor, log: Trajectories, name: str = "The policy") -> Tensor:
    """(N, K) probabilities on the CPU, with rounding errors normalised away."""
    table = torch.as_tensor(probabilities).detach().cpu().float()
    steps, actions = len(log.actions), log.n_actions
    if table.ndim != 2 or len(table) != steps:
        raise InputError(
            f"{name} needs a row of probabilities for each of the {steps:,} steps, "
            f"but has shape {tuple(table.shape)}."
        )
    if table.shape[1] != actions:
        raise InputError(f"{name} has {table.shape[1]} actions, but the data has {actions}.")
    sums = table.sum(1)
    faults = {
        "a missing or infinite probability": ~sums.isfinite(),
        "a negative probability": table.amin(1) < 0,
        "probabilities that do not sum to 1": (sums - 1).abs() > TOLERANCE,
    }
    for fault, rows in faults.items():
        if rows.any():
            row = int(rows.nonzero()[0])
            raise InputError(
                f"{name} has {fault} in {int(rows.sum()):,} row(s). The first is row {row + 1:,} "
                f"(step {int(log.step[row])} of its stay), whose sum is {float(sums[row]):.4g}."
            )
    return table / sums[:, None]
