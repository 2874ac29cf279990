"""Features that tell a model what nobody knew yet: the outcome, the stay's end or the action."""

import math
import re

import numpy as np
import pandas as pd

from sepsis_data.tables import cells

CHANCE = 1e-4  # A pattern counts only if luck would give it less often than this.
FEW_STAYS = 10
LATER = re.compile(
    r"\b(died|dead(?! space)|death\w*|dod|deceased|morta\w*|surviv\w*|alive|outcome"
    r"|disch|discharged?|disposition|los|length of stay|(?<!\bn )terminal|next|future|rewards?|rtg"
    r"|expired?(?! (tidal|minute|vol|vt|co|o2|air))"
    r"|(time|hours|days|steps) (left|remaining|(to|until) (end|exit|event)))\b"
)
FATES = re.compile(r"=(died|dead|death|deceased|expired|survived)$")
FORECAST = re.compile(r"\b(pred\w*|risk|score|prob\w*|expected)\b")
DOSE = re.compile(r"action|dose|fluid|vaso|pressor|nor(epi|ad)|input|\biv\b|treatment")
EARLIER = re.compile(r"\b(prev\w*|prior|last|lag\w*|past)\b")


class Future:
    """What happened after each row, to hold features against.

    Args:
        is_first: Whether each row is its stay's first. Rows are sorted by stay and step.
        died: Each stay's outcome.
        treatments: Each row's action, or its doses.
        is_death: Whether the outcome is death, and not another event.
    """

    def __init__(
        self,
        is_first: np.ndarray,
        died: np.ndarray,
        treatments: pd.DataFrame,
        is_death: bool = True,
    ) -> None:
        self.tells = "it tells who died" if is_death else "it tells the outcome"
        self.is_first, self.is_last = is_first, np.roll(is_first, -1)
        self.died = died.astype(bool)
        self.treatments = [
            column.to_numpy(dtype=float, na_value=np.nan) for _, column in treatments.items()
        ]
        self.lengths = np.diff(np.flatnonzero(is_first), append=len(is_first))
        self.lengths_vary = (self.lengths != np.median(self.lengths)).sum() >= FEW_STAYS

    def leak(self, column: str, feature: str, values: np.ndarray, is_static: bool) -> str | None:
        """What a `feature`, made from `column`, gives away, if anything."""
        words = cells.words(column)
        if LATER.search(words) and not FORECAST.search(words):
            return "its name is that of something known only later"
        first = values[self.is_first]
        if FATES.search(feature) or self._tells_outcome(
            first if is_static or self.is_first.all() else np.isnan(first) * 1
        ):
            return self.tells
        if self._tells_length(first) or self._marks_end(values) or self._counts_down(values):
            return "it tells when or how the stay ends"
        if DOSE.search(words) and not EARLIER.search(words) and self._tells_treatment(values):
            return "it tells the treatment that is being decided"
        return None

    def _tells_outcome(self, values: np.ndarray) -> bool:
        """Whether its extremes, or its empty or filled cells, pick out the dead and no others."""
        known, dead = ~np.isnan(values), self.died
        alive_values = values[known & ~dead]
        if not len(alive_values):
            return self._picks_dead(known, share=0.5)
        # A flag for another kind of death, such as in the ICU, picks out only some of them.
        share = 0.5 if alive_values.min() == alive_values.max() else 1.0
        groups = (~known, values > alive_values.max(), values < alive_values.min())
        return any(self._picks_dead(group, share) for group in groups)

    def _picks_dead(self, group: np.ndarray, share: float) -> bool:
        size, deaths = int(group.sum()), int(self.died.sum())
        if not self.died[group].all() or size < share * deaths:
            return False
        return _log_choose(deaths, size) - _log_choose(len(group), size) < math.log(CHANCE)

    def _tells_length(self, first: np.ndarray) -> bool:
        """Whether its first value rises with the number of steps, without exception."""
        if not self.lengths_vary or self.lengths[first.argmax()] != self.lengths.max():
            return False
        ranks = [np.unique(each, return_inverse=True)[1] for each in (first, self.lengths)]
        return np.array_equal(ranks[0], ranks[1])

    def _marks_end(self, values: np.ndarray) -> bool:
        """Whether it has one value, or none, on every row but some of the stays' last."""
        if self.is_last.all():
            return False
        usual = values[self.is_last.argmin()]
        differs = ~np.isnan(values) if np.isnan(usual) else values != usual
        if (differs & ~self.is_last).any() or not differs.any():
            return False
        # First rows prove nothing: "the previous dose" is alike on all of them.
        luck = self.is_last[~self.is_first].mean() ** differs[~self.is_first].sum()
        return luck < CHANCE or self._tells_outcome(values[self.is_last])

    def _counts_down(self, values: np.ndarray) -> bool:
        """Whether it moves one way only, to the same value at the end of every stay."""
        last = values[self.is_last]
        last = last[~np.isnan(last)]
        if not self.lengths_vary or len(last) < FEW_STAYS or (last != last[0]).any():
            return False
        changes = np.diff(values)[~self.is_last[:-1]]
        falls, rises = (changes < 0).sum(), (changes > 0).sum()
        return bool(max(falls, rises) == (~np.isnan(changes)).sum() >= FEW_STAYS)

    def _tells_treatment(self, values: np.ndarray) -> bool:
        """Whether a dose's being zero follows from the treatment, as for the dose behind it."""
        for treatment in self.treatments:
            known = ~np.isnan(values) & ~np.isnan(treatment)
            given = pd.Series(values[known] > 0)
            levels = treatment[known] if np.all(treatment[known] % 1 == 0) else treatment[known] > 0
            groups = given.groupby(levels)
            rarer = min(given.sum(), (~given).sum())
            if rarer - groups.ngroups >= FEW_STAYS and groups.nunique().max() == 1:
                return True
        return False


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
