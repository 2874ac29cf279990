"""A column of times, however it is spelled, as hours since each stay's first row."""

import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from sepsis_data.errors import InputError
from sepsis_data.tables import cells

HOUR = pd.Timedelta(hours=1)
# Numbers this large are no count of hours: Unix time in ns, ms or s, or a spreadsheet's days.
HOURS_PER_UNIT = {1e17: 1 / 3.6e12, 1e14: 1 / 3.6e9, 1e11: 1 / 3.6e6, 1e8: 1 / 3600, 25_000: 24.0}
NAMED_UNITS = {r"min(ute)?s?|\w*offset": 1 / 60, r"sec(ond)?s?": 1 / 3600, r"days?": 24.0}


def elapsed_hours(column: pd.Series, stay: pd.Series, date_format: str | None) -> pd.Series:
    """Hours since the stay's earliest time, to the second; null where the cell is empty."""
    if cells.is_text(column) or (date_format and column.dtype.kind in "iuf"):
        column = _timestamps(column, stay, date_format)
    elapsed = column - column.groupby(stay).transform("min")
    hours = elapsed / HOUR if elapsed.dtype.kind == "m" else elapsed * _hours_per_unit(column)
    return (hours.astype("float64") * 3600).round() / 3600


def _hours_per_unit(column: pd.Series) -> float:
    words = pd.Series(cells.fold(column.name).replace("_", " ")).str.findall(r"\w+").explode()
    if words.str.fullmatch("h|hrs?|hours?").any():
        return 1.0
    if (
        column.min() > 1e8
        and column.astype(str).str.match(r"(19|2[0-2])\d\d[01]\d[0-3]\d[0-2]").all()
    ):
        raise InputError(
            f"Column '{column.name}' could hold dates without separators. Set `date_format`."
        )
    named = (hours for unit, hours in NAMED_UNITS.items() if words.str.fullmatch(unit).any())
    by_size = (hours for least, hours in HOURS_PER_UNIT.items() if column.min() >= least)
    return next(named, None) or next(by_size, 1.0)


def _timestamps(column: pd.Series, stay: pd.Series, date_format: str | None) -> pd.Series:
    codes, distinct = pd.factorize(column)
    text = cells.labels(pd.Series(distinct)).str.upper()
    if text.isna().all():
        raise InputError(f"Column '{column.name}' holds no times.")
    formats = [date_format] if date_format else _likely_formats(text.dropna())
    try:
        readings = [pd.to_datetime(text, format=f, errors="coerce", utc=True) for f in formats]
    except ValueError as error:
        raise InputError(f"`date_format` is not valid: {error}") from error
    misread = [text[reading.isna() & text.notna()] for reading in readings]
    whole = [
        pd.Series(reading.array.take(codes, allow_fill=True), column.index, name=column.name)
        for reading, left in zip(readings, misread, strict=True)
        if left.empty
    ]
    if not whole:
        raise InputError(
            f"Column '{column.name}' holds '{distinct[min(misread, key=len).index[0]]}', which is "
            "no time, or is not written like the others. Correct it, or set `date_format`."
        )
    first, *others = (reading - reading.groupby(stay).transform("min") for reading in whole)
    if not all(first.equals(other) for other in others):
        raise InputError(
            f"In column '{column.name}', '{distinct[0]}' could have the day or the month first. "
            "Set `date_format`, for example to '%d/%m/%Y %H:%M'."
        )
    return whole[0]


def _likely_formats(text: pd.Series) -> list[str]:
    """ISO 8601 for a year that comes first, and else the formats with the day first and second."""
    example = text.iloc[text.str.len().argmax()]
    if example[:4].isdigit():
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):  # it warns where only one order can be right
        guesses = [guess_datetime_format(example, dayfirst=order) for order in (True, False)]
    return list(dict.fromkeys(filter(None, guesses))) or ["ISO8601"]
