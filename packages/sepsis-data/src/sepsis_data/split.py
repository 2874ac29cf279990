"""The split into training, validation and test patients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sepsis_data.errors import InputError

PARTS = ("train", "validation", "test")
SHARES = (0.7, 0.15, 0.15)


def split_patients(
    stays: pd.DataFrame, shares: Sequence[float] = SHARES, seed: int = 0
) -> np.ndarray:
    """The name of each stay's part. A patient's stays share one, and deaths are spread evenly."""
    if len(shares) != len(PARTS) or min(shares) <= 0 or not np.isclose(sum(shares), 1):
        raise InputError(f"split must be three positive shares that sum to 1, not {list(shares)}.")
    if seed < 0:
        raise InputError(f"seed must be 0 or more, not {seed}.")
    died = stays.groupby("patient")["died"].max()
    if len(died) < len(PARTS):
        raise InputError(f"The cohort has {len(died)} patient(s), and a three-way split needs 3.")
    sizes = np.maximum(1, np.round(np.multiply(shares, len(died)))).astype(int)
    sizes[sizes.argmax()] += len(died) - sizes.sum()
    # Each part's seats are evenly spaced along a queue of patients that is sorted by outcome.
    seats = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    parts = np.repeat(PARTS, sizes)[seats.argsort(kind="stable")]
    queue = died.iloc[np.random.default_rng(seed).permutation(len(died))].sort_values(kind="stable")
    return stays["patient"].map(pd.Series(parts, index=queue.index)).to_numpy(dtype=str)
