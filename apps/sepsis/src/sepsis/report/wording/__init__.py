"""The findings of each report, in plain words."""
