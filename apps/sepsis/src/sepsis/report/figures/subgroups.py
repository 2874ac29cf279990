"""The figures and wording of the audit and the importances."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sepsis.report.figures.style import BLUE, GREY, INK, ORANGE, image
from sepsis_data.actions import ActionSpace
from sepsis_data.cohort import Cohort
from sepsis_data.page.wording import WITHHELD, label

ARMS = {"group": ORANGE, "controls": BLUE}
MOST_FEATURES = 50


def column_name(cohort: Cohort, name: str) -> str:
    return {"died": "Died"}.get(name) or label(cohort, name)


def measure(test: Mapping[str, Any], drug: str | None, space: ActionSpace) -> str:
    if test["measure"] == "mean":
        return f"mean {test['of']} level"
    if drug is None:
        return f"decisions with action {test['of']}"
    if test["of"] == 0:
        return f"decisions with no {drug}"
    return f"decisions at {drug} level {test['of']} of {space.grid[drug] - 1}"


def amount(test: Mapping[str, Any], key: str, signed: bool = False) -> str:
    """A mean in levels, or a share in percent."""
    if (value := test[key]) is None:
        return WITHHELD
    scale, digits = (1, 2) if test["measure"] == "mean" else (100, 1)
    text = f"{round(scale * value, digits) + 0:{'+' if signed else ''}.{digits}f}"
    return text.replace("-", "\N{MINUS SIGN}")


@image
def heat_maps(arms: Mapping[str, Any], space: ActionSpace) -> Figure:
    """A column for each arm and a row for each decider, on one scale."""
    grids = np.array([list(each["grids"].values()) for each in arms.values()], dtype=float)
    deciders, top = list(arms["group"]["grids"]), np.nan_to_num(grids).max() or 1
    figure = Figure((9, 0.7 + 2.3 * len(deciders)))
    panels = figure.subplots(len(deciders), 2, sharex=True, sharey=True, squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        grid = grids[column, row]
        axes.set(title=f"{deciders[row]}: {list(arms)[column]}", facecolor="#e4e4e4")
        axes.pcolormesh(grid, cmap="Blues", norm=PowerNorm(0.5, 0, top), edgecolors="white")
        for (y, x), share in np.ndenumerate(grid):
            text = WITHHELD if np.isnan(share) else f"{100 * share:.0f}"
            text, colour = "<1" if 0 < share < 0.005 else text, "white" if share > top / 3 else INK
            axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", color=colour)
        for axis, drug in zip((axes.yaxis, axes.xaxis), space.grid, strict=True):
            title, labels = _levels(space, drug)
            axis.set_ticks(np.arange(len(labels)) + 0.5, labels, fontsize=8)
            axis.set_label_text(title)
        axes.label_outer()
    return figure


@image
def bars(arms: Mapping[str, Any], space: ActionSpace, drug: str | None) -> Figure:
    """A panel for each decider, with the arms side by side."""
    deciders, (title, labels) = list(arms["group"]["bars"]), _levels(space, drug)
    columns = min(3 if len(labels) <= 5 else 1, len(deciders))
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
        axes.set(title=decider, xlabel=title, ylabel=None if i % columns else "Share of decisions")
        axes.set_xticks(range(len(labels)), labels, fontsize=8)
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


def _levels(space: ActionSpace, drug: str | None) -> tuple[str, list[str]]:
    if drug is None:
        return "Action", list(map(str, range(space.n_actions)))
    if levels := space.levels.get(drug):
        labels = [
            each.replace(" to ", " to\n").replace("over ", "over\n") for each in levels.labels
        ]
        return f"{drug.capitalize()} ({levels.unit or 'dose'})", labels
    return f"{drug.capitalize()} (level)", list(map(str, range(space.grid[drug])))
