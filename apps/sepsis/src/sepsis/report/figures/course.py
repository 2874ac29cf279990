"""One stay's course beside a policy's advice. Unlike a report, this shows patient data."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from sepsis.policies.policy import Policy
from sepsis.report.figures.parts import in_whole_numbers
from sepsis.report.figures.style import BLUE, GREY, INK, ORANGE, STYLE
from sepsis_data.cohort import Cohort
from sepsis_data.errors import InputError

USUAL = ("map", "heart_rate", "lactate", "sofa")


def draw_course(stay: Cohort, policy: Policy, features: list[str] | None, path: Path) -> None:
    steps, space, dynamic = stay.steps, policy.preparation.actions, stay.columns.dynamic
    measured = [name for name in dynamic if steps[name].notna().any()]
    features = features or sorted(measured, key=lambda name: name not in USUAL)[: len(USUAL)]
    if unknown := [name for name in features if name not in dynamic]:
        raise InputError(f"The cohort has no feature {unknown[0]} that varies by step.")
    advice, given = policy.advise(stay), space.encode(steps)
    meanings = space.meanings().assign(action=range(space.n_actions))
    time = steps["hours" if "hours" in steps else "step"].to_numpy()
    treatments = {f"{drug}_level": drug for drug in space.grid} or {"action": "action"}
    with matplotlib.rc_context(STYLE):
        figure = Figure((8, 0.8 + 1.3 * (len(features) + len(treatments))))
        panels = figure.subplots(len(features) + len(treatments), sharex=True)
        for axes, name in zip(panels, features, strict=False):
            axes.plot(time, steps[name].astype(float), ".-", color=INK)
            axes.set_ylabel(f"{name}\n{stay.columns.units.get(name, '')}".strip())
        for axes, (column, drug) in zip(panels[len(features) :], treatments.items(), strict=True):
            levels = np.where(given < 0, np.nan, meanings[column].to_numpy()[given])
            axes.plot(time, levels, "s", color=GREY, ms=9, label="Given")
            axes.plot(time, advice[column], "o-", color=BLUE, ms=4, lw=1, label="Advised")
            odd = advice["unfamiliar"].to_numpy()
            axes.plot(
                time[odd],
                advice[column][odd],
                "x",
                color=ORANGE,
                ms=9,
                label="Unlike the training patients",
            )
            axes.set(ylabel=drug, ylim=(-0.5, meanings[column].max() + 0.5))
            in_whole_numbers(axes.yaxis, 5)
            if doses := space.levels.get(drug):
                axes.set_yticks(range(len(doses.labels)), doses.labels, fontsize=8)
                axes.set_ylabel(f"{drug}\n{doses.unit}".strip())
        panels[-1].set_xlabel("Hours" if "hours" in steps else "Step")
        figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        outcome = "died" if stay.stays["died"].iloc[0] else "survived"
        figure.suptitle(f"Stay {stay.stays['stay'].iloc[0]} ({outcome}), advised by {policy.name}")
        figure.savefig(path, dpi=130)
