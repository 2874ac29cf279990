"""One pass over a database's files, into a folder of stays and events that all sources share."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import duckdb
import pyarrow as pa

from sepsis_data.databases.catalogue import store_mapping
from sepsis_data.databases.engine import Connection, connect, queries, set_variables
from sepsis_data.databases.mapping import Mapping, Table
from sepsis_data.databases.reader import Advance, read_batches
from sepsis_data.databases.sieve import Sieve
from sepsis_data.errors import InputError

TABLES_AT_ONCE = 3
ROWS_AT_ONCE = 500_000
SIGNS_OF_INFECTION = {"antibiotic", "culture", "sepsis_admission"}


def extract(
    paths: dict[str, Path], mapping: Mapping, out: Path, advance: Advance, everyone: bool = False
) -> None:
    """Write `stays.parquet` and `events-*.parquet` into the folder `out`.

    The tables that show infection are read first. The large ones are then read only for stays
    with a suspected infection, unless `everyone` is set.
    """
    early = SIGNS_OF_INFECTION.union(*mapping.signs_of_charting.values())
    first = {item.table for item in mapping.items if item.concept in early}
    rest = {item.table for item in mapping.items} - first
    with connect(out) as db:
        store_mapping(db, mapping)
        extraction = _Extraction(db, paths, mapping, out, advance)
        extraction.write_stays()
        db.execute("CREATE TABLE wanted AS FROM stays")
        extraction.write_events(first)
        if not everyone:
            find_infections(db, mapping, out)
            db.execute("DELETE FROM wanted WHERE stay NOT IN (SELECT stay FROM suspicions)")
        extraction.write_events(rest)


def find_infections(db: Connection, mapping: Mapping, folder: Path) -> None:
    """Offer the events in `folder` as `events(concepts)`, and create `suspicions` from them."""
    files = sorted(str(path) for path in folder.glob("events-*.parquet"))
    set_variables(db, event_files=files)
    db.execute(queries("sql/extract")["view"])
    db.execute(queries("sql/infection")["antibiotics"])
    db.execute(queries("sql/infection")[mapping.infection])


class _Extraction:
    def __init__(
        self, db: Connection, paths: dict[str, Path], mapping: Mapping, out: Path, advance: Advance
    ) -> None:
        self.db, self.paths, self.mapping, self.out, self.advance = db, paths, mapping, out, advance
        shared = queries(f"sources/{mapping.extends}") if mapping.extends else {}
        self.sql = shared | queries(f"sources/{mapping.name}")
        self.abandoned = Event()

    def write_stays(self) -> None:
        tables = [table for table in self.mapping.tables.values() if not table.link]
        files = ", ".join(str(self.paths[table.name]) for table in tables)
        for table in tables:
            rows = _as_table(list(self._read(table, table.columns)), table.columns)
            self.db.from_arrow(rows).create(table.name)
        with _blamed_on(files):
            for name in ("macros", "prepare"):
                self.db.execute(self.sql.get(name, ""))
            self.db.execute(queries("sql/extract")["stays"].format(query=self.sql["stays"]))
        stays = self.db.table("stays")
        if stays.aggregate("count(*) - count(DISTINCT stay)").fetchall() != [(0,)]:
            raise InputError(f"A stay, admission or patient is listed twice in {files}.")
        stays.to_parquet(str(self.out / "stays.parquet"))

    def write_events(self, names: set[str]) -> None:
        largest_first = sorted(names & set(self.paths), key=lambda n: -self.paths[n].stat().st_size)
        with ThreadPoolExecutor(TABLES_AT_ONCE) as pool:
            jobs = [pool.submit(self._write_table, self.mapping.tables[n]) for n in largest_first]
            try:
                for job in as_completed(jobs):
                    job.result()
            except BaseException:
                self.abandoned.set()
                raise

    def _write_table(self, table: Table) -> None:
        (link,) = table.link
        sql = queries("sql/extract")["events"].format(query=self.sql[table.name], link=link)
        with self.db.cursor() as db, _blamed_on(str(self.paths[table.name])):
            links = db.sql(f"SELECT {link} AS id FROM wanted WHERE id IS NOT NULL").fetchnumpy()
            sieve = Sieve(table, self.mapping.items, links["id"])
            for number, rows in enumerate(self._sifted(table, sieve)):
                db.register("batch", rows)
                db.sql(sql).to_parquet(str(self.out / f"events-{table.name}-{number}.parquet"))

    def _sifted(self, table: Table, sieve: Sieve) -> Iterator[pa.Table]:
        """The table's wanted rows, in at least one part, and in parts of a bounded size."""
        kept = list(sieve(pa.RecordBatch.from_pylist([], _as_table([], sieve.columns).schema)))
        count = 0
        for batch in self._read(table, sieve.columns):
            if self.abandoned.is_set():
                return
            if count >= ROWS_AT_ONCE:
                yield pa.Table.from_batches(kept)
                kept, count = [], 0
            for rows in sieve(batch):
                kept.append(rows)
                count += len(rows)
        yield pa.Table.from_batches(kept)

    def _read(self, table: Table, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return read_batches(self.paths[table.name], columns, self.mapping.encoding, self.advance)


def _as_table(batches: list[pa.RecordBatch], columns: list[str]) -> pa.Table:
    schema = pa.schema({column.removesuffix("?"): pa.string() for column in columns})
    return pa.Table.from_batches(batches, schema)


@contextmanager
def _blamed_on(files: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.ConversionException, pa.ArrowInvalid) as error:
        cause = re.sub(r"^Conversion Error: ", "", str(error).splitlines()[0])
        raise InputError(f"{files} has a value that is not as released: {cause}") from error
