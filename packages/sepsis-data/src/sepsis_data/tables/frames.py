"""Files as people save them, read into DataFrames with a header and typed columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sepsis_data.console import console
from sepsis_data.errors import InputError
from sepsis_data.tables import cells
from sepsis_data.tables.cells import TEXT, fold

HEAD_ROWS = 50
SEPARATORS = ",;\t|"
SAVED_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")
NUMBER = re.compile(r"[-+\d.,\s]*(e[-+]?\d+)?", re.IGNORECASE)


def read_frame(
    path: str | Path, *, ids: Collection[str] = ("stay", "patient"), sheet: str | None = None
) -> pd.DataFrame:
    """Read a CSV (plain or compressed), Excel or Parquet file; see `tidy` for what comes out."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    with naming(path):
        try:
            match path.suffix.lower():
                case ".parquet" | ".pq":
                    frame = pd.read_parquet(path)
                case ".xlsx" | ".xlsm":
                    frame = _read_workbook(path, sheet)
                case _:
                    frame = _read_delimited(path)
        except UnicodeDecodeError as error:
            raise InputError("It is not UTF-8 text. Save it as 'CSV UTF-8' or .xlsx.") from error
        except (OSError, KeyError, BadZipFile, csv.Error, pa.ArrowException) as error:
            raise InputError(f"It is damaged, or is not a table: {error}") from error
        return tidy(frame, ids)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the message of any `InputError` with the source that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def tidy(frame: pd.DataFrame, ids: Collection[str]) -> pd.DataFrame:
    """Trim the names, drop empty rows and a saved index, and turn text into numbers.

    The columns named in `ids` keep their spelling: `007` is not 7.
    """
    named_levels = [name for name in frame.index.names if name is not None and name not in frame]
    if named_levels:
        frame = frame.reset_index(named_levels)
    columns = [
        _plain(column).rename(str(name).strip())
        for position, (name, column) in enumerate(frame.reset_index(drop=True).items())
        if _is_named(str(name), position, column)
    ]
    del frame  # so that each column's text is freed once it has been converted
    for name, count in Counter(fold(column.name) for column in columns).items():
        if count > 1:
            raise InputError(f"There are {count} columns named '{name}'.")
    is_id = [fold(column.name) in map(fold, ids) for column in columns]
    texts = [n for n, column in enumerate(columns) if cells.is_text(column) and not is_id[n]]
    sample = [columns[n].head(cells.SAMPLE) for n in texts]
    marks = cells.decimal_marks(pd.concat(sample).str.strip()) if sample else set()
    del sample
    for n in texts:
        columns[n] = cells.to_numbers(columns[n], marks)
    frame = pd.DataFrame({column.name: column for column in columns}, copy=False)
    frame = _without_empty_rows(frame)
    if frame.empty:
        raise InputError("There are no rows of data.")
    for name in frame.columns[is_id]:
        frame[name] = cells.to_ids(frame[name])
    return frame


def _plain(column: pd.Series) -> pd.Series:
    """The column as numbers, timestamps or text, whatever type it was stored in."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    column = column.infer_objects()
    return column if column.dtype.kind in "biufmM" else column.astype(TEXT)


def _is_named(name: str, position: int, column: pd.Series) -> bool:
    if not SAVED_INDEX.fullmatch(fold(name)):
        return True
    values = column.dropna()
    if name.strip() or position == 0 or values.astype(TEXT).str.strip().eq("").all():
        return False
    raise InputError(f"Column {position + 1} has no name, but holds '{values.iloc[0]}'.")


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = frame.index
    for _, column in frame.items():
        left = column if len(empty) == len(frame) else column[empty]
        empty = empty[(left.fillna("").str.strip() == "") if cells.is_text(left) else left.isna()]
    return frame.drop(empty).reset_index(drop=True) if len(empty) else frame


def _header_row(rows: Iterable[Sequence[str]]) -> int:
    """The first row with the most distinct words: titles have fewer, and data has numbers."""
    words = [len({cell for cell in row if not NUMBER.fullmatch(cell)}) for row in rows]
    if not any(words):
        raise InputError("There is no row of column names.")
    return words.index(max(words))


def _read_delimited(path: Path) -> pd.DataFrame:
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as text:
        lines = list(islice(text, HEAD_ROWS))
    separator = max(SEPARATORS, key=lambda candidate: _regularity(lines, candidate))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
    top = _header_row(rows)
    names = rows[top]
    below = [row for row in rows[top + 1 :] if "".join(row).strip()]
    if not below:
        raise InputError("There are no rows of data.")
    if not any(below[0][len(names) :]):  # a separator may end the header, the rows, or both
        names = names + [""] * (len(below[0]) - len(names))
        names = names if any(names[len(below[0]) :]) else names[: len(below[0])]
    keys = [str(position) for position in range(len(names))]
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(column_names=keys, skip_rows=ends[top], block_size=1 << 23),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(" " + SEPARATORS) else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(keys, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return table.to_pandas(types_mapper=lambda _: TEXT).set_axis(names, axis="columns")


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many rows the separator splits into the same number of cells, and that number."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    if sheet is None:
        sheet = max(sheets, key=lambda name: sheets[name].size)
    if sheet not in sheets:
        raise InputError(f"There is no sheet '{sheet}'. It has: {', '.join(sheets)}.")
    if len(sheets) > 1:
        console.print(f"{path.name}: reading sheet '{sheet}' of {len(sheets)}.")
    rows = sheets[sheet]
    head = rows.head(HEAD_ROWS).astype(str).to_numpy().tolist()
    top = _header_row(head)
    body = rows.iloc[top + 1 :]
    return body.mask(body == "").set_axis(head[top], axis="columns")
