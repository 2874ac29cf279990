"""`sepsis evaluate`: runs and files of action probabilities, judged on the same patients."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sepsis.analyses import Subject, load_analyses, run_analyses
from sepsis.policies.advice_files import read_probabilities
from sepsis.policies.judging import Judge
from sepsis.policies.policy import Policy
from sepsis.report import publish, summary
from sepsis.running.folder import HELD_OUT, RunFolder
from sepsis.running.lightning_cli import silence_advice
from sepsis_data.actions import ActionSpace, Bins, with_known_actions
from sepsis_data.cohort import Cohort
from sepsis_data.console import console
from sepsis_data.errors import InputError
from sepsis_data.files import atomic
from sepsis_data.sources import CohortOptions, load_cohort
from sepsis_data.split import split_patients


def compare(
    data: str,
    options: CohortOptions,
    paths: Sequence[Path],
    out: Path,
    bins: Bins | None = None,
    unseen: bool = False,
    imports: Sequence[str] = (),
    analyses: Mapping[str, Any] | None = None,
) -> None:
    """Judge on the stays that every file covers and no run learned from, and fit on the rest."""
    silence_advice()
    asked = load_analyses(analyses or {})
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--policy names the same policy twice.")
    runs = {path: Policy.load(path, imports=imports) for path in paths if path.is_dir()}
    cohort = next(iter(runs.values())).read(data, options) if runs else load_cohort(data, options)
    for policy in runs.values():
        policy.preparation.require_like_training(cohort)
    actions = _action_space(cohort, runs, bins)
    files = {p: read_probabilities(p, cohort, actions.n_actions) for p in paths if p not in runs}
    treated = with_known_actions(cohort, actions)
    is_judged = cohort.stays["stay"].isin(treated.stays["stay"]).to_numpy(copy=True)
    for probabilities in files.values():
        is_judged &= np.isfinite(probabilities[cohort.lengths.cumsum() - 1, 0])
    is_unseen = is_judged.copy()
    for path in [] if unseen else runs:
        parts = _parts(path, cohort)
        is_unseen &= ~parts.isin(["train", "validation"]).to_numpy()
        # An audit's group and controls are no fair sample of the patients.
        is_judged &= is_unseen & (parts != HELD_OUT).to_numpy()
    if not is_judged.any():
        raise InputError(
            "No stay is left to judge: each is missing from a policy's file, or belongs to a "
            "patient that a run learned from."
        )
    judged, rows = cohort.select(is_judged), is_judged.repeat(cohort.lengths)
    policies: dict[str, Policy | Tensor] = {
        name: runs[path] if path in runs else torch.from_numpy(files[path][rows])
        for name, path in zip(_names(paths, runs), paths, strict=True)
    }
    pool = judged if files else cohort.select(is_unseen)
    other = treated.select(~treated.stays["patient"].isin(pool.stays["patient"]).to_numpy())
    for analysis in asked.values():
        analysis.check(pool)
    judge = Judge.fit(other, judged, actions, seed=0)
    results = judge.results(judged, policies)
    results |= run_analyses(asked, Subject(policies, judge, judged, other, pool, seed=0))
    with atomic(out) as draft:
        publish(draft, results, treated, actions)
    print(summary(results))


def _parts(run: Path, cohort: Cohort) -> pd.Series:
    try:
        return RunFolder(run).parts_of(cohort)
    except InputError as error:
        raise InputError(f"{error} If it learned from none of these, add --unseen.") from error


def _action_space(cohort: Cohort, runs: dict[Path, Policy], bins: Bins | None) -> ActionSpace:
    spaces = [policy.preparation.actions for policy in runs.values()]
    if spaces and bins:
        raise InputError("--bins cannot be set beside a run, which has its own.")
    if any(each != spaces[0] for each in spaces):
        raise InputError(
            "These runs bin doses differently, so their actions do not compare. Evaluate them "
            "one at a time, or train them with the same fixed `bins`."
        )
    if spaces:
        return spaces[0]
    if not cohort.columns.doses:
        return ActionSpace.fit(cohort, bins)
    cohort = with_known_actions(cohort, ActionSpace.fit(cohort, bins))
    space = ActionSpace.fit(cohort.select(split_patients(cohort.stays) == "train"), bins)
    for dose, levels in space.levels.items():
        console.print(f"Levels of {dose}: {', '.join(levels.labels)} {levels.unit}")
    return space


def _names(paths: Sequence[Path], runs: dict[Path, Policy]) -> list[str]:
    short = [runs[path].name if path in runs else path.stem for path in paths]
    return [str(p) if short.count(name) > 1 else name for name, p in zip(short, paths, strict=True)]
