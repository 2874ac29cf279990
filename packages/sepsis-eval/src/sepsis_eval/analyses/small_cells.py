"""What to withhold, so that no figure of under 11 patients is shown or can be worked out."""

import numpy as np

from sepsis_data.privacy import FEWEST

UNKNOWNS = 3  # A table's total and its mean level are two equations.
TRACE = 0.01  # A patient with less of a cell than this, relative to another, hides no one.


def is_small(count: float, total: int) -> bool:
    """Whether these patients, or the rest of the total, are a few."""
    return total < FEWEST or 0 < count < FEWEST or 0 < total - count < FEWEST


def hides_a_few(values: np.ndarray) -> bool:
    """Whether a mean would describe a few patients: all of them, or all who are not the usual."""
    usual = np.unique(values.round(6), return_counts=True)[1].max(initial=0)
    return len(values) < FEWEST or 0 < len(values) - usual < FEWEST


def withheld(shares: np.ndarray) -> np.ndarray:
    """(C,) which cells to withhold, from (patients, C) shares whose total is known.

    Empty cells and the next smallest join the small ones, until 3 cells and 11 patients are in.
    """
    patients = _patients(shares)
    hidden = patients < FEWEST
    if not shares[:, hidden].any():
        return np.zeros_like(hidden)
    for cell in patients.argsort(kind="stable")[hidden.sum() :]:
        if hidden.sum() >= UNKNOWNS and _patients(shares[:, hidden].sum(1)) >= FEWEST:
            break
        hidden[cell] = True
    return hidden


def withheld_in_columns(shares: np.ndarray) -> np.ndarray:
    """(R, C) likewise for (patients, R, C) shares whose column totals are shown, if they may be."""
    within = [withheld(shares[..., column]) for column in range(shares.shape[2])]
    return np.stack(within, axis=1) | withheld(shares.sum(1))


def _patients(shares: np.ndarray) -> np.ndarray:
    return (shares > TRACE * shares.max(0)).sum(0)
