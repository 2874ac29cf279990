"""The options that give a table's columns their roles."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from sepsis_data.limits import MOST_ACTIONS
from sepsis_data.options import SharedOptions

Alignment = Literal["next-window", "same-window"]
RANGES = {"n_actions": (1, MOST_ACTIONS), "step_hours": (0.01, 720), "hold_hours": (0, 87_600)}


@dataclass(frozen=True, kw_only=True)
class TableOptions(SharedOptions):
    """How a table is read. A role's column is by default the one named after it, in any case.

    Args:
        stay: The column of stay ids.
        step: The column that numbers a stay's rows.
        time: A column of timestamps or hours, in place of `step`. With `step_hours`, rows are
            gathered into steps of that length; without, each row is a step.
        patient: The column of patient ids, which keeps a patient's stays on one side of a split.
        action: The column of actions, 0 to K-1, each taken after its row's features were seen.
        died: The column that says whether the stay ended in death.
        reward: A column of rewards to train on.
        fluid: A column of fluid volumes, in place of `action`.
        vasopressor: A column of vasopressor rates, in place of `action`.
        steroid: A column of hydrocortisone-equivalent mg, in place of `action`.
        variable: In a long table, the column that names what each row measures.
        value: In a long table, the column of measured values.
        features: The only features to use. By default every column without a role.
        static: The features that belong to a stay and not to a step. By default those that
            never change within a stay.
        categorical: Features whose numbers are codes and not amounts.
        groups: Columns that describe a stay for audits, such as ethnicity, and are no features.
        ignore: Columns to leave out.
        keep: Features to use although they look like ids or seem to tell the future.
        n_actions: K. By default the largest action plus one.
        alignment: `next-window` pairs each row's features with the next row's treatment, for
            tables that hold both from the same hours; `same-window` keeps rows as they are.
            By default only the tables of mimic_sepsis and the AI Clinician are shifted.
        exclude_early_death: Leave out patients who died during or just after their record.
        hold_hours: Where rows are gathered into steps, how long a value stays in the state.
        date_format: How timestamps are written, in strftime codes, where that is ambiguous.
        sheet: The sheet of a workbook. By default the one that holds stays.
    """

    stay: str | None = None
    step: str | None = None
    time: str | None = None
    patient: str | None = None
    action: str | None = None
    died: str | None = None
    reward: str | None = None
    fluid: str | None = None
    vasopressor: str | None = None
    steroid: str | None = None
    variable: str | None = None
    value: str | None = None
    features: list[str] | None = None
    static: list[str] | None = None
    categorical: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    n_actions: int | None = None
    alignment: Alignment | None = None
    exclude_early_death: bool = False
    hold_hours: float = 24.0
    date_format: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        self._check({"alignment": Alignment}, RANGES)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """The options in a cohort's `settings`, which read new rows as its table was read."""
        return cls(**{f.name: settings[f.name] for f in fields(cls) if f.name in settings})
