"""Worlds of continuous patients, whose structure is drawn from a seed. Every number is invented."""

from sepsis_data.simulators.continuous.kidneys import Kidneys
from sepsis_data.simulators.continuous.perfusion import Perfusion
from sepsis_data.simulators.continuous.remedies import Remedies
from sepsis_data.simulators.continuous.tipping import Tipping
from sepsis_data.simulators.continuous.world import TWINS, ContinuousWorld

__all__ = ["KINDS", "TWINS", "ContinuousWorld"]

KINDS: list[type[ContinuousWorld]] = [Perfusion, Tipping, Kidneys, Remedies]
