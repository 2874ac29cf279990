"""Tables as cohorts: the plain table, anyone's own, and those of published pipelines."""

from sepsis_data.tables.frames import read_frame
from sepsis_data.tables.options import TableOptions
from sepsis_data.tables.reader import read_table

__all__ = ["TableOptions", "read_frame", "read_table"]
