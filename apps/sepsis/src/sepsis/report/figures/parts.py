"""What several figures draw: intervals, counts and doses on an axis, and a grid of actions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sepsis.report.figures.style import INK
from sepsis_data.actions import ActionSpace
from sepsis_data.page.wording import WITHHELD


def intervals(rows: Sequence[tuple[str, Mapping[str, Any], str]]) -> tuple[Figure, Axes]:
    """A line for each name, estimate and colour, from the top down."""
    figure = Figure((9, 0.9 + 0.34 * len(rows)))
    axes = figure.subplots()
    for y, (_, estimate, colour) in enumerate(rows):
        if estimate["low"] is not None:
            axes.plot([estimate["low"], estimate["high"]], [y, y], color=colour, lw=2.5, ls="-")
        if estimate["low"] is not None and estimate["value"] is not None:
            axes.plot(estimate["value"], y, "o", color=colour, ms=7)
    axes.set_yticks(range(len(rows)), [name for name, _, _ in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    return figure, axes


def in_whole_numbers(axis: Axis, gaps: int = 10) -> None:
    """Matplotlib would otherwise turn to fractions around a single value."""
    axis.set_major_locator(MaxNLocator(gaps, integer=True, min_n_ticks=1))


def label_doses(axis: Axis, space: ActionSpace, drug: str, offset: float = 0) -> None:
    levels, places = space.levels.get(drug), np.arange(space.grid[drug])
    labels = levels.labels if levels else map(str, places)
    wrapped = [each.replace(" to ", " to\n").replace("over ", "over\n") for each in labels]
    axis.set_ticks(places + offset, wrapped, fontsize=8)
    axis.set_label_text(f"{drug.capitalize()} ({levels.unit or 'dose' if levels else 'level'})")


def heat_map(axes: Axes, shares: np.ndarray, top: float, space: ActionSpace) -> None:
    """The share of each pair of two drugs' levels, in percent. NaN is withheld."""
    axes.set_facecolor("#e4e4e4")
    axes.pcolormesh(shares, cmap="Blues", norm=PowerNorm(0.5, 0, top or 1), edgecolors="white")
    for (y, x), share in np.ndenumerate(shares):
        text = WITHHELD if np.isnan(share) else "<1" if share < 0.005 else f"{100 * share:.0f}"
        colour = "white" if share > top / 3 else INK
        axes.text(x + 0.5, y + 0.5, text if share else "", ha="center", va="center", color=colour)
    for axis, drug in zip((axes.yaxis, axes.xaxis), space.grid, strict=True):
        label_doses(axis, space, drug, offset=0.5)
