"""The proof: every estimator against the truth, in simulated worlds.

`Study().units()` lists independent pieces of work, `run(unit)` does one, and `summarise` turns
any of their results into tables.
"""

from sepsis_eval.study.summary import summarise
from sepsis_eval.study.trials import Study, Unit, run
from sepsis_eval.study.worlds import PLANTED_WORLDS, WORLDS, World

__all__ = ["PLANTED_WORLDS", "WORLDS", "Study", "Unit", "World", "run", "summarise"]
