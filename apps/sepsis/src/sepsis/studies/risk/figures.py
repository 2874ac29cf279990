"""The figures that compare risk models, and that validate one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sepsis.report.figures.parts import intervals
from sepsis.report.figures.style import BLUE, COLOURS, GREY, INK, image

Rows = Sequence[dict[str, Any]]


@image
def aucs(models: Rows, names: Mapping[str, str]) -> Figure:
    rows = [(names[row["name"]], row["auc"], GREY if y else BLUE) for y, row in enumerate(models)]
    figure, axes = intervals(rows)
    axes.axvline(0.5, color=INK, lw=1, ls=":")
    axes.set_xlabel("AUC (0.5 is chance, 1 is perfect)")
    return figure


@image
def curves(tables: Mapping[str, Rows], prevalence: float, names: Mapping[str, str]) -> Figure:
    """ROC, precision-recall and calibration, each with a dashed line to hold it against."""
    tables = {n: [r | {"model": names[r["model"]]} for r in rows] for n, rows in tables.items()}
    figure = Figure((9.6, 3.9))
    roc, precision, calibration = figure.subplots(1, 3)
    _lines(roc, tables["roc"], "false_positives", "sensitivity")
    roc.axline((0, 0), slope=1, color=GREY, lw=1, ls="--")
    roc.set(title="ROC", xlabel="Non-cases flagged", ylabel="Cases flagged", xlim=(0, 1))
    _lines(precision, tables["precision_recall"], "recall", "precision")
    precision.axhline(prevalence, color=GREY, lw=1, ls="--")
    precision.set(title="Precision-recall", xlabel="Cases flagged", ylabel="Flags that are right")
    precision.set(xlim=(0, 1), ylim=(0, 1.02))
    _lines(calibration, tables["calibration"], "predicted", "observed", marker=".")
    calibration.axline((0, 0), slope=1, color=GREY, lw=1, ls="--")
    calibration.set(title="Calibration", xlabel="Predicted risk", ylabel="Observed share")
    for axes in (roc, precision, calibration):
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*roc.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _lines(axes: Axes, rows: Rows, x: str, y: str, marker: str | None = None) -> None:
    table = pd.DataFrame(rows, columns=["model", x, y, "low", "high"])
    for n, (model, points) in enumerate(table.groupby("model", sort=False)):
        style: dict[str, Any] = {"lw": 1} if n else {"lw": 2.2, "zorder": 3}
        colour = [*COLOURS, INK][n]
        axes.plot(points[x], points[y], color=colour, marker=marker, label=model, **style)
        if n == 0 and points["low"].notna().all():
            axes.vlines(points[x], points["low"], points["high"], color=colour, lw=1, alpha=0.6)


@image
def validation(results: Mapping[str, Any]) -> Figure:
    """ROC, calibration and the decision curve of one model."""
    figure = Figure((9.6, 3.5))
    roc, calibration, decision = figure.subplots(1, 3)
    draw_roc(roc, {"": results["curves"]["roc"]}, BLUE)
    draw_calibration(calibration, results["curves"]["calibration"], BLUE)
    draw_decisions(decision, results["decision_curve"], BLUE)
    for axes, title in zip(figure.axes, ("ROC", "Calibration", "Decision curve"), strict=True):
        axes.set_title(title)
    return figure


def draw_roc(axes: Axes, models: Mapping[str, Rows], colour: str) -> None:
    """Up to three models by name, told apart by their dashes."""
    for (name, rows), dashes in zip(models.items(), ("-", "--", "-."), strict=False):
        x, y = ([0, *(row[key] for row in rows)] for key in ("false_positives", "sensitivity"))
        axes.plot(x, y, color=colour, ls=dashes, lw=1.4 if dashes == "-" else 0.8, label=name)
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    _square(axes, 1)
    if len(models) > 1:
        axes.legend(loc="lower right")


def draw_calibration(axes: Axes, rows: Rows, colour: str) -> None:
    bins = pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])
    axes.vlines(bins["predicted"], bins["low"], bins["high"], color=colour, lw=0.9)
    axes.plot(bins["predicted"], bins["observed"], "o", color=colour, ms=4)
    axes.set(xlabel="Predicted risk", ylabel="Observed share of cases")
    _square(axes, min(1, 1.08 * bins.to_numpy(float).max(initial=0.01)))


def draw_decisions(axes: Axes, rows: Rows, colour: str) -> None:
    """As points, since a line across skipped thresholds could show a lead that is not there."""
    curve = pd.DataFrame(
        rows, columns=["threshold", "value", "low", "high", "treat_all"], dtype=float
    )
    at, top = curve["threshold"], curve[["high", "treat_all"]].to_numpy().max(initial=0.01)
    axes.vlines(at, curve["low"], curve["high"], color=colour, alpha=0.3, lw=1.2)
    axes.plot(at, curve["value"], "o", color=colour, ms=2.5, label="By the model")
    prevalence, every = (curve["treat_all"] * (1 - at) + at).mean(), np.linspace(0, at.max())
    axes.plot(every, (prevalence - every) / (1 - every), "--", color=INK, lw=0.9, label="Everyone")
    axes.axhline(0, color=INK, ls=":", lw=0.9, label="No one")
    axes.set(
        xlabel="Risk from which to treat", ylabel="Net benefit", ylim=(-0.25 * top, 1.08 * top)
    )
    axes.set_xlim(left=0)
    _in_percent(axes.xaxis)
    axes.legend(title="Treat", loc="upper right")


def _square(axes: Axes, top: float) -> None:
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8, ls=":")
    axes.set(xlim=(0, top), ylim=(0, 1.01 * top))
    for axis in (axes.xaxis, axes.yaxis):
        _in_percent(axis)


def _in_percent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
