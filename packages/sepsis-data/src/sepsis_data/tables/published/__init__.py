"""The tables of mimic_sepsis, the AI Clinician and its CMU port."""

from sepsis_data.tables.published.columns import recognise
from sepsis_data.tables.published.translation import translate

__all__ = ["recognise", "translate"]
