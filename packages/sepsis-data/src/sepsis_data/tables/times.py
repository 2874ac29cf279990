"""A column of times, however it is spelled, as hours since each stay's first row."""

import numpy as np
import pandas as pd

from sepsis_data.console import console
from sepsis_data.errors import InputError
from sepsis_data.tables import cells

HOUR = pd.Timedelta(hours=1)
DATE_AND_CLOCK = (
    r"^(?P<date>.*?)"
    r"(?:[ T](?P<h>[0-2]?\d):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))? ?(?:(?P<half>[AP])M)?)?$"
)
RUN_TOGETHER = r"(19|2[0-2])\d\d[01]\d[0-3]\d(\d{4}|\d{6})?"
DATE_ORDERS = [
    f"{order} {year}"
    for month in ("%m", "%b", "%B")
    for order in (f"%d {month}", f"{month} %d")
    for year in ("%Y", "%y")
]
# Numbers this large are no count of hours: Unix time in ns, ms or s, or a spreadsheet's days.
HOURS_PER_UNIT = {1e17: 1 / 3.6e12, 1e14: 1 / 3.6e9, 1e11: 1 / 3.6e6, 1e8: 1 / 3600, 25_000: 24.0}
NAMED_UNITS = {r"min(ute)?s?|\w*offset": 1 / 60, r"sec(ond)?s?": 1 / 3600, r"days?": 24.0}


def elapsed_hours(column: pd.Series, stay: pd.Series, date_format: str | None) -> pd.Series:
    """Hours since the stay's earliest time, to the second; null where the cell is empty."""
    if column.isna().all():
        raise InputError(f"Column '{column.name}' holds no times.")
    if cells.is_text(column) or (date_format and column.dtype.kind in "iuf"):
        column = _timestamps(column, stay, date_format)
    if column.dtype.kind not in "mM":
        column = cells.numbers(column).replace([np.inf, -np.inf], np.nan)
    elapsed = column - column.groupby(stay).transform("min")
    hours = elapsed / HOUR if elapsed.dtype.kind == "m" else elapsed * _hours_per_unit(column)
    return (hours.astype("float64") * 3600).round() / 3600


def _hours_per_unit(column: pd.Series) -> float:
    words = pd.Series(cells.fold(column.name).replace("_", " ")).str.findall(r"\w+").explode()
    if words.str.fullmatch("h|hrs?|hours?").any():
        return 1.0
    if cells.labels(column.dropna().head(cells.SAMPLE)).str.fullmatch(RUN_TOGETHER).all():
        raise InputError(
            f"Column '{column.name}' could hold dates without separators. Set `date_format`."
        )
    named = (hours for unit, hours in NAMED_UNITS.items() if words.str.fullmatch(unit).any())
    by_size = (hours for least, hours in HOURS_PER_UNIT.items() if column.min() >= least)
    if (hours := next(named, None) or next(by_size, None)) is None:
        console.print(f"'{column.name}' is read as hours, since its name gives no other unit.")
    return hours or 1.0


def _timestamps(column: pd.Series, stay: pd.Series, date_format: str | None) -> pd.Series:
    codes, distinct = pd.factorize(column)
    text = cells.labels(pd.Series(distinct)).str.upper()
    readings = _readings(text, date_format)
    misread = [text[reading.isna() & text.notna()] for reading in readings]
    whole = [
        pd.Series(reading.array.take(codes, allow_fill=True), column.index, name=column.name)
        for reading, left in zip(readings, misread, strict=True)
        if left.empty
    ]
    if not whole:
        raise InputError(
            f"Column '{column.name}' holds '{distinct[min(misread, key=len).index[0]]}', which is "
            "no date, or is not written like the others. Correct it, or set `date_format`."
        )
    first, *others = (reading - reading.groupby(stay).transform("min") for reading in whole)
    if not all(first.equals(other) for other in others):
        raise InputError(
            f"In column '{column.name}', '{distinct[0]}' could have the day or the month first. "
            "Set `date_format`, for example to '%d/%m/%Y %H:%M'."
        )
    return whole[0]


def _readings(text: pd.Series, date_format: str | None) -> list[pd.Series]:
    """The timestamps under each order of day and month that could be meant; NaT where it fails."""
    if date_format or text.str.match(r"\d{4}").any():
        try:
            return [
                pd.to_datetime(text, format=date_format or "ISO8601", errors="coerce", utc=True)
            ]
        except ValueError as error:
            raise InputError(f"`date_format` is not valid: {error}") from error
    parts = text.str.extract(DATE_AND_CLOCK)
    hours, minutes, seconds = (parts[name].astype(float).fillna(0) for name in "hms")
    hours = hours.where(parts["half"].isna(), hours % 12 + 12 * (parts["half"] == "P"))
    clock = pd.to_timedelta(hours * 3600 + minutes * 60 + seconds, unit="s")
    dates = parts["date"].str.replace(r"\W+", " ", regex=True).str.strip()
    return [pd.to_datetime(dates, format=order, errors="coerce") + clock for order in DATE_ORDERS]
