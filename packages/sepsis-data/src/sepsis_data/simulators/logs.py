"""From the steps of a simulation to a cohort."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from sepsis_data.cohort import Cohort, Columns

if TYPE_CHECKING:
    from sepsis_data.simulators.process import Fate, Patients, Process


class Drug(NamedTuple):
    """Ordered doses: the one logged at each level, from 0 up, and the edges above level 1."""

    doses: list[float]
    edges: list[float]
    unit: str


class Moment(NamedTuple):
    """One step of every stay that is still running. `patients` are as the step left them."""

    step: int
    stays: np.ndarray
    patients: "Patients"
    observations: np.ndarray
    probabilities: np.ndarray
    actions: np.ndarray
    fate: "Fate"
    dies: np.ndarray
    leaves: np.ndarray
    dies_later: np.ndarray


def by_row(moments: list[Moment], name: str) -> np.ndarray:
    """A field of the moments, or else an attribute of their patients, in a cohort's order."""
    order = np.argsort(np.concatenate([each.stays for each in moments]), kind="stable")
    owners = moments if name in Moment._fields else [each.patients for each in moments]
    return np.concatenate([getattr(each, name) for each in owners])[order]


def as_cohort(world: "Process", moments: list[Moment], seed: int) -> Cohort:
    by_stay = [*world.static, *world.groups]
    steps = pd.DataFrame(by_row(moments, "observations"), columns=world.features)
    steps.insert(0, "stay", by_row(moments, "stays"))
    steps.insert(1, "step", steps.groupby("stay").cumcount())
    steps["action"] = by_row(moments, "actions")
    stays = _outcomes(moments).join(steps.groupby("stay")[by_stay].max())
    steps = steps.drop(columns=by_stay)
    settings = {"episodes": len(stays), **world.settings, "seed": seed}
    settings["action_grid"] = dict(world.action_grid)
    optional = {"step_hours": world.step_hours, "caveats": list(world.caveats)}
    settings |= {name: value for name, value in optional.items() if value}
    if world.drugs:
        levels = np.unravel_index(steps["action"], tuple(world.action_grid.values()))
        for name, level in zip(world.action_grid, levels, strict=True):
            steps[name] = np.array(world.drugs[name].doses, dtype=float)[level]
        settings["dose_edges"] = {name: world.drugs[name].edges for name in world.action_grid}
    columns = Columns(
        static=list(world.static),
        dynamic=[name for name in world.features if name not in by_stay],
        doses=list(world.drugs),
        groups=list(world.groups),
        n_actions=world.n_actions,
        units={**world.units, **{name: drug.unit for name, drug in world.drugs.items()}},
    )
    return Cohort(stays, steps, columns, world.name, settings)


def _outcomes(moments: list[Moment]) -> pd.DataFrame:
    ids, last = moments[0].stays, np.bincount(by_row(moments, "stays")).cumsum() - 1
    dies, leaves, later = (by_row(moments, name)[last] for name in ("dies", "leaves", "dies_later"))
    end = np.select([dies, leaves], ["death", "discharge"], "window")
    return pd.DataFrame({"stay": ids, "patient": ids, "died": (dies | later) * 1, "end": end})
