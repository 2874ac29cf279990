"""Groups of patients, named by a column or a condition. A condition is parsed and never run."""

import ast
import operator
import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from typing import Any, Self

import pandas as pd

from sepsis_data.cohort import Cohort
from sepsis_data.errors import InputError

BUILT_IN = {"sex": "gender == 1", "age": "age >= 65", "ethnicity": "ethnicity != 'white'"}
IDS = ("stay", "patient")
LONGEST = 500
EXAMPLE = "such as \"age >= 65 and ethnicity in ['black', 'asian']\""
COMPARISONS = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Group:
    """Who is in a group.

    Attributes:
        condition: What defines it, with a built-in name spelled out.
        columns: Those that the condition reads.
        members: For each stay true, false, or null where a value that decides it is unknown.
    """

    condition: str
    columns: list[str]
    members: pd.Series

    @classmethod
    def of(cls, cohort: Cohort, text: str) -> Self:
        """`text` is a column of 0 and 1, a name in `BUILT_IN`, or a condition.

        A condition compares columns with numbers or quoted text, and joins comparisons by `and`,
        `or` and `not`. Backticks enclose a name with spaces. Letter case never matters.
        """
        table, name = at_first_decision(cohort), text.strip().casefold()
        if name in table and (name not in BUILT_IN or is_flag(table[name])):
            return cls(text.strip(), [name], _flag(column(table, name)))
        reader = _Reader(table, _built_in(table, name) or text.strip())
        members = reader.members()
        return cls(reader.text, reader.columns, members)


def at_first_decision(cohort: Cohort) -> pd.DataFrame:
    """A row for each stay: its own columns, and its features at the first decision.

    Names are in lower case, and a table's indicators `column=label` give back their column.
    """
    first = cohort.steps.iloc[cohort.firsts].reset_index(drop=True)
    features = [name for name in cohort.columns.features if name in first]
    table = pd.concat([cohort.stays.reset_index(drop=True), first[features]], axis=1)
    table = table.rename(columns=str.casefold)
    table = table.loc[:, ~table.columns.duplicated()]
    categories: dict[str, pd.Series] = {}
    for name, is_indicator, label in (each.partition("=") for each in table):
        if is_indicator and name not in table:
            so_far = categories.get(name, pd.Series(index=table.index, dtype="str"))
            categories[name] = so_far.mask(table[f"{name}={label}"] == 1, label)
    return pd.concat([table, pd.DataFrame(categories, table.index)], axis=1)


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """As floats, or as text in lower case."""
    if (name := name.casefold()) in IDS:
        raise InputError(f"{name} holds ids, which a report must not show. Add a column of 0 or 1.")
    if name not in table:
        names = [each for each in table if each not in IDS]
        near = get_close_matches(name, names, cutoff=0.75) or names
        raise InputError(f"The data has no column {name!r}. It has {', '.join(near[:60])}.")
    values = table[name]
    if pd.api.types.is_numeric_dtype(values) or values.isna().all():
        return values.astype(float)
    return values.astype("str").str.strip().str.casefold()


def is_flag(values: pd.Series) -> bool:
    return bool(values.dropna().isin([0, 1]).all())


def _built_in(table: pd.DataFrame, name: str) -> str | None:
    in_words = [each for each in ("sex", "gender") if each in table and table[each].dtype == "str"]
    if name == "sex" and in_words:
        return f"{in_words[0]} in ['female', 'f']"
    return BUILT_IN.get(name)


def _flag(values: pd.Series) -> pd.Series:
    if not is_flag(values):
        raise InputError(f"{values.name} holds more than 0 and 1, so write a condition, {EXAMPLE}.")
    return values.astype("boolean")


class _Reader:
    def __init__(self, table: pd.DataFrame, text: str) -> None:
        self.table, self.text = table, text
        self.columns: list[str] = []
        self.quoted: dict[str, str] = {}

    def members(self) -> pd.Series:
        if len(self.text) > LONGEST:
            raise InputError(f"A group's condition may have {LONGEST} characters at most.")
        try:
            tree = ast.parse(re.sub(r"`([^`]+)`", self._stand_in, self.text), mode="eval")
            return self._truth(tree.body)
        except InputError:
            raise
        except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(
                f"The group {self.text!r} is neither a column nor a condition, {EXAMPLE}."
            ) from error

    def _stand_in(self, found: re.Match) -> str:
        self.quoted[name := f"_quoted_{len(self.quoted)}"] = found[1]
        return name

    def _truth(self, node: ast.expr) -> pd.Series:
        match node:
            case ast.Name():
                return _flag(self._column(node))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self._truth(operand)
            case ast.BoolOp(join, parts):
                both = operator.and_ if isinstance(join, ast.And) else operator.or_
                return reduce(both, map(self._truth, parts))
            case ast.Compare(left, signs, rights):
                return reduce(operator.and_, map(self._compared, [left, *rights], signs, rights))
        raise SyntaxError

    def _column(self, node: ast.Name) -> pd.Series:
        self.columns.append(name := self.quoted.get(node.id, node.id).casefold())
        return column(self.table, name)

    def _compared(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> pd.Series:
        is_reversed = not isinstance(left, ast.Name)
        name, constant = (right, left) if is_reversed else (left, right)
        if not isinstance(name, ast.Name):
            raise SyntaxError
        values, other = self._column(name), ast.literal_eval(constant)
        if type(sign) in COMPARISONS:
            pair = (values, _like(values, other))
            truth = COMPARISONS[type(sign)](*(reversed(pair) if is_reversed else pair))
        elif isinstance(sign, ast.In | ast.NotIn) and isinstance(other, list | tuple | set):
            truth = values.isin([_like(values, each) for each in other]) == isinstance(sign, ast.In)
        else:
            raise SyntaxError
        return truth.astype("boolean").mask(values.isna())


def _like(values: pd.Series, constant: Any) -> Any:
    is_text = isinstance(constant, str)
    if values.isna().all():
        return 0.0
    if is_text == (values.dtype == float):
        kind = "numbers" if is_text else "text"
        raise InputError(f"{values.name} holds {kind}, so it cannot be compared with {constant!r}.")
    return constant.strip().casefold() if is_text else float(constant)
