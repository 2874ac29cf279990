"""Where the scale of risk may be cut, in figures that give the outcomes on each side of a cut."""

from bisect import bisect
from collections.abc import Iterable

import numpy as np

from sepsis_data.base.privacy import a_few
from sepsis_data.base.small_cells import count_of


def shown_cuts(
    candidates: Iterable[float], risks: np.ndarray, labels: np.ndarray, patients: np.ndarray
) -> list[float]:
    """The candidates, ascending, between which lie neither a few cases nor a few others.

    Args:
        candidates: Risks, each of which would start a group. Earlier ones take precedence.
        risks: (N,) as predicted.
        labels: (N,) 1 for a case, and 0 otherwise.
        patients: (N,) equal for the rows of one patient.
    """

    def has_a_few(low: float, high: float) -> bool:
        is_within = (risks >= low) & (risks < high)
        return any(a_few(count_of(patients[is_within & (labels == each)])) for each in (0, 1))

    cuts = [-np.inf, np.inf]
    for cut in candidates:
        place = bisect(cuts, cut)
        if not (has_a_few(cuts[place - 1], cut) or has_a_few(cut, cuts[place])):
            cuts.insert(place, cut)
    return cuts[1:-1]
