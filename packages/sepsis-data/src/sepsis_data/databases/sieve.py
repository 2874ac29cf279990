"""Keeps the rows of a table that are a mapped item of a wanted stay. Most rows are neither."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sepsis_data.databases.mapping import Item, Table

NO_ENTRY = -1
PATTERN_FLAGS = re.IGNORECASE | re.VERBOSE


def entry_numbers(items: list[Item]) -> list[int]:
    """A number for each item, which is shared by the concepts that read the same rows."""
    numbers: dict[tuple, int] = {}
    keys = [(item.table, _spelling(str(item.id)), item.pattern) for item in items]
    return [numbers.setdefault(key, len(numbers)) for key in keys]


class Sieve:
    """Labels a table's rows with their `entry` and `link`, and drops those that lack either.

    An id is preferred to a pattern, and an earlier pattern to a later one.
    """

    def __init__(self, table: Table, items: list[Item], links: np.ndarray) -> None:
        own = [p for p in zip(items, entry_numbers(items), strict=True) if p[0].table == table.name]
        self.table = table
        (self.link,) = table.link.values()
        self.links = pd.Index(np.unique(links).astype(float))
        self.ids = {_spelling(str(i.id)): n for i, n in own if i.pattern is None}
        self.patterns = [
            (re.compile(i.pattern, PATTERN_FLAGS), n) for i, n in own if i.pattern is not None
        ]
        # A table has few distinct keys, so each is matched once.
        self.entry_of = cache(self._match)

    @property
    def columns(self) -> list[str]:
        """What must be read from the file."""
        named = list(self.ids) if self.table.wide else self.table.key
        return [self.link, *named, *self.table.columns]

    def __call__(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        if self.table.wide:
            yield from self._melt(self._linked(batch))
        else:
            entries = self._entries(batch)
            batch = batch.append_column("entry", pa.array(entries))
            yield self._linked(batch.filter(entries != NO_ENTRY))

    def _linked(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        # As floats, because pandas writes an id column that has gaps as "123.0".
        links = batch[self.link].cast(pa.float64())
        wanted = self.links.get_indexer(links.to_numpy(zero_copy_only=False)) >= 0
        return batch.drop_columns(self.link).append_column("link", links).filter(wanted)

    def _melt(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        shared = batch.drop_columns(list(self.ids))
        for column, entry in self.ids.items():
            rows = shared.append_column("value", batch[column]).filter(batch[column].is_valid())
            yield rows.append_column("entry", pa.array(np.full(len(rows), entry, np.int32)))

    def _entries(self, batch: pa.RecordBatch) -> np.ndarray:
        by_id = np.full(len(batch), NO_ENTRY, np.int32)
        by_pattern = np.full(len(batch), NO_ENTRY if self.table.key else self.entry_of("")[1])
        for column in reversed(self.table.key):
            keys = pc.dictionary_encode(batch[column], null_encoding="encode")
            matches = [self.entry_of(key or "") for key in keys.dictionary.to_pylist()]
            ids, patterns = np.array(matches, np.int32).reshape(-1, 2)[keys.indices.to_numpy()].T
            by_id = np.where(ids != NO_ENTRY, ids, by_id)
            by_pattern = np.where(patterns != NO_ENTRY, patterns, by_pattern)
        return np.where(by_id != NO_ENTRY, by_id, by_pattern).astype(np.int32)

    def _match(self, key: str) -> tuple[int, int]:
        by_pattern = next((n for pattern, n in self.patterns if pattern.search(key)), NO_ENTRY)
        return self.ids.get(_spelling(key), NO_ENTRY), by_pattern


def _spelling(key: str) -> str:
    return key.strip().lower().removesuffix(".0")
