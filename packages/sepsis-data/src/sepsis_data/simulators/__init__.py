"""Simulators, in which a policy's true value is known."""

from collections.abc import Callable
from functools import partial

from sepsis_data.errors import InputError
from sepsis_data.simulators.diabetes import diabetes
from sepsis_data.simulators.icu_sepsis import HARSH, icu_sepsis
from sepsis_data.simulators.maternal import maternal
from sepsis_data.simulators.simulator import Actor, Simulator
from sepsis_data.simulators.steroids import steroids

__all__ = ["SIMULATORS", "Actor", "Simulator", "load_simulator"]

SIMULATORS: dict[str, Callable[..., Simulator]] = {
    "icu-sepsis": icu_sepsis,
    "icu-sepsis-harsh": partial(icu_sepsis, harm=HARSH),
    "diabetes": diabetes,
    "diabetes-confounded": partial(diabetes, confounded=True),
    "steroids": steroids,
    "maternal": maternal,
}


def load_simulator(name: str, noise: float | None = None) -> Simulator:
    """The simulator of this name, with its own default noise unless another SD is given."""
    if name not in SIMULATORS:
        raise InputError(f"There is no simulator {name!r}. Choose from {', '.join(SIMULATORS)}.")
    return SIMULATORS[name]() if noise is None else SIMULATORS[name](noise)
