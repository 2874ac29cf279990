"""The figures of the audit and the importances."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sepsis.report.figures.parts import heat_map, label_doses
from sepsis.report.figures.style import BLUE, GREY, INK, ORANGE, image
from sepsis_data.actions import ActionSpace
from sepsis_data.cohort import Cohort
from sepsis_data.page.wording import WITHHELD, label

ARMS = {"group": ORANGE, "controls": BLUE}
MOST_FEATURES = 50


@image
def heat_maps(arms: Mapping[str, Any], space: ActionSpace) -> Figure:
    """A column for each arm and a row for each decider, on one scale."""
    grids = np.array([list(each["grids"].values()) for each in arms.values()], dtype=float)
    deciders, top = list(arms["group"]["grids"]), np.nan_to_num(grids).max()
    figure = Figure((9, 0.7 + 2.3 * len(deciders)))
    panels = figure.subplots(len(deciders), 2, sharex=True, sharey=True, squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        axes.set_title(f"{deciders[row]}: {list(arms)[column]}")
        heat_map(axes, grids[column, row], top, space)
        axes.label_outer()
    return figure


@image
def bars(arms: Mapping[str, Any], space: ActionSpace, drug: str | None) -> Figure:
    """A panel for each decider, with the arms side by side."""
    deciders, levels = list(arms["group"]["bars"]), space.grid[drug] if drug else space.n_actions
    columns = min(3 if levels <= 5 else 1, len(deciders))
    rows = -(-len(deciders) // columns)
    figure = Figure((9, 0.4 + 2.7 * rows))
    for i, decider in enumerate(deciders):
        axes = figure.add_subplot(rows, columns, i + 1, sharey=figure.axes[0] if i else None)
        for shift, (arm, colour) in zip((-0.2, 0.2), ARMS.items(), strict=True):
            shares = np.array(arms[arm]["bars"][decider], dtype=float)
            places = np.arange(len(shares)) + shift
            axes.bar(places, np.nan_to_num(shares), 0.4, color=colour, label=arm.capitalize())
            for place in places[np.isnan(shares)]:
                axes.text(place, 0, WITHHELD, ha="center", va="bottom", color=colour)
        axes.set(title=decider, ylabel=None if i % columns else "Share of decisions")
        if drug:
            label_doses(axes.xaxis, space, drug)
        else:
            axes.set(xlabel="Action", xticks=range(levels))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@image
def importances(analysis: Mapping[str, Any], cohort: Cohort) -> Figure:
    """Each in its own order, with the range over the policy's seeds."""
    sides = {"Clinicians": analysis["clinicians"], analysis["policy"]["name"]: analysis["policy"]}
    shown = {name: side["features"][:MOST_FEATURES] for name, side in sides.items()}
    figure = Figure((9, 1 + 0.22 * max(map(len, shown.values()))))
    panels = figure.subplots(1, 2, sharex=True)
    for axes, (name, rows), colour in zip(panels, shown.items(), (GREY, BLUE), strict=False):
        axes.set(title=name, xlabel="Importance")
        if rows:
            _ranked(axes, rows, [label(cohort, row["name"]) for row in rows], colour)
    return figure


def _ranked(axes: Axes, rows: Sequence[Mapping[str, Any]], names: list[str], colour: str) -> None:
    table = pd.DataFrame(rows)
    axes.barh(table.index, table["mean"], color=colour, tick_label=names)
    axes.hlines(table.index, table["low"], table["high"], color=INK, lw=1.2)
    axes.set_ylim(len(rows) - 0.4, -0.6)
