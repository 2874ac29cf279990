"""Simulators, in which a policy's true value is known."""

from collections.abc import Callable

from sepsis_data.errors import InputError
from sepsis_data.simulators.icu_sepsis import icu_sepsis
from sepsis_data.simulators.simulator import Actor, Simulator

__all__ = ["SIMULATORS", "Actor", "Simulator", "load_simulator"]

SIMULATORS: dict[str, Callable[..., Simulator]] = {"icu-sepsis": icu_sepsis}


def load_simulator(name: str, noise: float | None = None) -> Simulator:
    """The simulator of this name, with its own default noise unless another SD is given."""
    if name not in SIMULATORS:
        raise InputError(f"There is no simulator {name!r}. Choose from {', '.join(SIMULATORS)}.")
    return SIMULATORS[name]() if noise is None else SIMULATORS[name](noise)
