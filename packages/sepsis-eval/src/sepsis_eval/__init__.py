"""Off-policy evaluation with honest intervals."""

from sepsis_eval.evaluator import Evaluator
from sepsis_eval.intervals import Estimate
from sepsis_eval.softmax_q import softmax_q_wis

__all__ = ["Estimate", "Evaluator", "softmax_q_wis"]
