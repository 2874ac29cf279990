"""Transformers that forecast severity and doses.

From "How Consistent are Clinicians? Evaluating the Predictability of Sepsis Disease Progression
with Dynamics Models".
"""

from sepsis_encoders.dynamics.cloning import DoseCloning
from sepsis_encoders.dynamics.model import Dynamics

__all__ = ["DoseCloning", "Dynamics"]
