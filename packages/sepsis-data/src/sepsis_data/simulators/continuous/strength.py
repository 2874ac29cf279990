"""How strongly each recorded feature confounds a world's log, and how strongly frailty does."""

import numpy as np
import pandas as pd

from sepsis_data.simulators.continuous.world import ContinuousWorld
from sepsis_data.simulators.logs import as_cohort, by_row


def confounding_strengths(world: ContinuousWorld, episodes: int | None = None) -> pd.DataFrame:
    """A row for each feature and for "frailty", the strongest first.

    `treatment` and `death` are partial R² in linear models of each step, given all the other
    rows, the step and the previous action. The bias from leaving a row out grows with their
    geometric mean, which is its `strength`. Values are carried forward and replaced by ranks.
    """
    moments = world.logged_moments(episodes)
    cohort = as_cohort(world, moments, seed=0)
    steps, frailty = cohort.steps, by_row(moments, "frailty")
    table = pd.DataFrame({name: cohort.by_step(name) for name in world.features})
    table = table.groupby(steps["stay"]).ffill().assign(frailty=frailty)
    ranks = table.rank(pct=True).fillna(0.5).to_numpy()
    actions, is_later = steps["action"].to_numpy(), steps[["step"]].to_numpy() > 0
    if world.action_grid:
        treatment = np.transpose(np.unravel_index(actions, tuple(world.action_grid.values())))
    else:
        treatment = world.always(actions)
    given = np.c_[np.roll(treatment, 1, axis=0) * is_later, steps["step"], is_later]
    design = np.c_[ranks, given, np.ones(len(steps))]
    targets = {"treatment": treatment, "death": cohort.by_step("died")[:, None]}
    shares = {name: _partial_r2(design, each)[: table.shape[1]] for name, each in targets.items()}
    found = pd.DataFrame(shares, index=table.columns)
    return found.assign(strength=found.prod(axis=1) ** 0.5).sort_values("strength", ascending=False)


def _partial_r2(design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each column, the share of what the others leave unexplained that it explains."""
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    weights = inverse @ (design.T @ targets)
    explained = (weights**2).sum(1) / np.diag(inverse).clip(min=1e-12)
    return explained / (explained + ((targets - design @ weights) ** 2).sum())
