"""The cohort options that databases and tables share."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["icu", "hospital", "48h", "90d"]


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    """How a cohort is built, whatever its source.

    Args:
        step_hours: Hours between decisions. A database's default is 4.
        outcome: Which death counts. A source that cannot know it refuses it.
    """

    step_hours: float | None = None
    outcome: Outcome | None = None
