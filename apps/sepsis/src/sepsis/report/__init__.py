"""report.html and results.json, which hold no patient's row or id."""

from sepsis.report.page import RESULTS, publish, render
from sepsis.report.wording.policies import summary

__all__ = ["RESULTS", "publish", "render", "summary"]
