"""Learners that group states into a finite set, and plan on counts."""

from sepsis_rl.tabular.ai_clinician import AIClinician
from sepsis_rl.tabular.shrunk import ShrunkValueIteration

__all__ = ["AIClinician", "ShrunkValueIteration"]
