"""One step of dz/dt = f(z), of length h.

These equal torchdiffeq's methods of the same names, which read their times back from the device.
"""

from collections.abc import Callable

from torch import Tensor

Slope = Callable[[Tensor], Tensor]


def euler(f: Slope, z: Tensor, h: float) -> Tensor:
    return z.add(f(z), alpha=h)


def midpoint(f: Slope, z: Tensor, h: float) -> Tensor:
    return z.add(f(euler(f, z, h / 2)), alpha=h)


def rk4(f: Slope, z: Tensor, h: float) -> Tensor:
    """Kutta's 3/8 rule."""
    k1 = f(z)
    k2 = f(z.add(k1, alpha=h / 3))
    k3 = f(z.add(k2 - k1 / 3, alpha=h))
    k4 = f(z.add(k1 - k2 + k3, alpha=h))
    return z.add(k1 + 3 * (k2 + k3) + k4, alpha=h / 8)


SOLVERS = {"euler": euler, "midpoint": midpoint, "rk4": rk4}
