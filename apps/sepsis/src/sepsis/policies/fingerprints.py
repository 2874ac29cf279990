"""Stays recognised by what their rows hold, whatever their ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from sepsis_data.cohort import Cohort

NOBODY = -1
MOST_DECIMALS, SAMPLE = 6, 2000
MARGIN = 7  # Nats. A telling stay matches by chance in fewer than 1 in 1,000 pairs of cohorts.
MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """A digest of each stay of two cohorts, from the columns that both have.

    Attributes:
        own: (B,) of a run's stays.
        given: (M,) of the stays that are asked about.
        copied: (M,) the own stay of which each is surely a copy, or `NOBODY`.
        is_telling: (B,) whether an own stay holds enough for another patient not to share it.
        share: Of the given stays that hold enough, the share that are copies.
    """

    own: np.ndarray
    given: np.ndarray
    copied: np.ndarray
    is_telling: np.ndarray
    share: float

    @classmethod
    def compare(cls, own: Cohort, given: Cohort, first_steps: bool = False) -> Self:
        """Of whole stays, with their treatments and outcomes; or of the first steps' features."""
        names = own.columns.features
        if not first_steps:
            names = [*names, *own.columns.doses, "action", "died"]
        own, given = (_first_steps(each) if first_steps else each for each in (own, given))
        names = shared_columns(own, given, names)
        ours, theirs = _digests(own, given, names)
        repeats = pd.Series(ours).groupby(ours).transform("size").to_numpy()
        if not np.isin(theirs, ours).any():
            return cls(ours, theirs, np.full(len(theirs), NOBODY), np.zeros(len(ours), bool), 0.0)
        needed = np.log(len(ours) * len(theirs)) + MARGIN
        is_rich, is_rich_given = (each > needed for each in _surprisals(own, given, names))
        is_telling = is_rich & (repeats == 1)
        places = pd.Series(np.flatnonzero(is_telling), ours[is_telling])
        copied = places.reindex(theirs, fill_value=NOBODY).to_numpy()
        # Columns that move together make stays seem richer than they are. The run's own pairs
        # of twins show how often a stranger would still match (Good and Turing's estimate).
        by_chance = len(theirs) * np.mean(is_rich & (repeats == 2))
        by_chance = min(by_chance, np.isin(theirs, ours).sum())
        if (copied != NOBODY).sum() <= 2 * by_chance + 4 * np.sqrt(by_chance):
            copied = np.full(len(theirs), NOBODY)
        could_tell = is_rich_given & ~np.isin(theirs, ours[~is_telling])
        share = (copied != NOBODY).sum() / max(could_tell.sum(), 1)
        return cls(ours, theirs, copied, is_telling, share)

    def twins(self, parts: np.ndarray) -> np.ndarray:
        """(M,) for stays too plain to tell apart, an own stay that is the same, or `NOBODY`.

        Strangers share such stays, and mostly short ones, so to leave them all out would bias a
        verdict. They are paired one to one, and only as far as the telling stays show that each
        of the own stays' (B,) `parts` is present.
        """
        is_offered = np.ones(len(self.own), dtype=bool)
        if not np.array_equal(np.sort(self.own), np.sort(self.given)):
            is_found = pd.Series(np.isin(np.arange(len(self.own)), self.copied))
            present = is_found[self.is_telling].groupby(parts[self.is_telling]).mean()
            chances = present.clip(lower=self.share).where(present > 0, 0)
            draws = np.random.default_rng(0).random(len(self.own))
            is_offered = draws < chances.reindex(parts, fill_value=0).to_numpy()
        offered = pd.Series(np.flatnonzero(is_offered), _numbered(self.own[is_offered]))
        return offered.reindex(_numbered(self.given), fill_value=NOBODY).to_numpy()


def shared_columns(own: Cohort, given: Cohort, names: Sequence[str]) -> list[str]:
    """Those of `names` in which both cohorts have some number."""

    def has(cohort: Cohort, name: str) -> bool:
        column = cohort.steps.get(name, cohort.stays.get(name))
        return column is not None and is_numeric_dtype(column) and bool(column.notna().any())

    return [name for name in dict.fromkeys(names) if has(own, name) and has(given, name)]


def _first_steps(cohort: Cohort) -> Cohort:
    return Cohort(cohort.stays, cohort.steps.take(cohort.firsts), cohort.columns, cohort.source)


def _numbered(digests: np.ndarray) -> pd.MultiIndex:
    """Each digest with how often it came before."""
    return pd.MultiIndex.from_arrays([digests, pd.Series(digests).groupby(digests).cumcount()])


def _columns(own: Cohort, given: Cohort, names: Sequence[str]) -> Iterator[list[np.ndarray]]:
    """Each column's values by step, in both cohorts, as precise as the coarser one has them."""
    for name in names:
        pair = [each.by_step(name) for each in (own, given)]
        decimals = [found for each in pair if (found := _decimals(each)) is not None]
        with np.errstate(over="ignore", invalid="ignore"):
            rounded = [each.round(min(decimals)) for each in pair] if decimals else pair
            # Adding 0 makes -0 and 0 one value.
            singles = [np.nan_to_num(each.astype(np.float32) + 0, nan=np.inf) for each in rounded]
        yield singles


def _decimals(values: np.ndarray) -> int | None:
    """The fewest that a column is written with, if it is rounded."""
    known = values[np.abs(values) < 1e9]
    sample = known[:: len(known) // SAMPLE + 1]
    exact = (
        np.array_equal(sample.round(places).astype(np.float32), sample.astype(np.float32))
        for places in range(MOST_DECIMALS + 1)
    )
    return next((places for places, is_exact in enumerate(exact) if is_exact), None)


def _digests(own: Cohort, given: Cohort, names: Sequence[str]) -> list[np.ndarray]:
    cohorts = own, given
    rows = [
        (np.arange(len(each.steps)) - each.firsts.repeat(each.lengths)).astype(np.uint64) + MIXER
        for each in cohorts
    ]
    for pair in _columns(own, given, names):
        rows = [
            pd.util.hash_array(row * MIXER + values.view(np.uint32))
            for row, values in zip(rows, pair, strict=True)
        ]
    return [np.add.reduceat(row, each.firsts) for row, each in zip(rows, cohorts, strict=True)]


def _surprisals(own: Cohort, given: Cohort, names: Sequence[str]) -> list[np.ndarray]:
    """How rare each stay's values are, in nats. One that repeats the step before counts for 0."""
    totals = [np.zeros(len(each.stays)) for each in (own, given)]
    for pair in _columns(own, given, names):
        codes, _ = pd.factorize(np.concatenate(pair))
        by_cohort = np.split(codes, [len(own.steps)])
        counts = np.bincount(by_cohort[0], minlength=codes.max() + 1)
        nats = np.log(len(own.steps) / counts.clip(min=1))
        for total, cohort, values in zip(totals, (own, given), by_cohort, strict=True):
            is_news = values != np.roll(values, 1)
            is_news[cohort.firsts] = True
            total += np.add.reduceat(nats[values] * is_news, cohort.firsts)
    return totals
