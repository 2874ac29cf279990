"""Whether the clinicians' actions help to predict what happens next."""

from sepsis_eval.influence.scores import error_removed, histogram, r_squared, rmse
from sepsis_eval.influence.verdict import LEAST_GAIN, Decisions, action_gains, verdict

__all__ = [
    "LEAST_GAIN",
    "Decisions",
    "action_gains",
    "error_removed",
    "histogram",
    "r_squared",
    "rmse",
    "verdict",
]
