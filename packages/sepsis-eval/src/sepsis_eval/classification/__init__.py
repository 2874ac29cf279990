"""Classifiers compared on equal terms: the same splits, tuning budget, calibration and scores."""

from sepsis_eval.classification.baselines import BASELINES
from sepsis_eval.classification.curves import curves
from sepsis_eval.classification.metrics import METRICS, summarise
from sepsis_eval.classification.tuning import Contender, Decision, trial, tune

__all__ = ["BASELINES", "METRICS", "Contender", "Decision", "curves", "summarise", "trial", "tune"]
