"""Cross-fitted models of usual care: what clinicians do, and how their patients fare."""

from sepsis_rl.nuisance.usual_care import Predictions, UsualCare

__all__ = ["Predictions", "UsualCare"]
