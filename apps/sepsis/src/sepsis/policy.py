"""A treatment policy: scaler, encoder and learner joined, from clinical units to advice."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import pandas as pd
import torch
from torch import Tensor

import sepsis_encoders
import sepsis_rl
from sepsis_data.cohort import Cohort
from sepsis_data.errors import InputError
from sepsis_data.files import read_json
from sepsis_data.preparation import Preparation
from sepsis_data.sources import CohortOptions, kind_of_source, load_cohort
from sepsis_data.tables import TableOptions, read_table
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_encoders.encoder import Encoder
from sepsis_rl.learner import Learner

FORMAT = 1
POLICIES = "policies.json"
STATES_AT_ONCE = 2**14


@dataclass(frozen=True)
class Policy:
    """One seed of a learner on an encoder's states.

    Attributes:
        source: The kind of source that it was trained on.
        settings: How that cohort was built, so that new data is read alike.
    """

    name: str
    preparation: Preparation
    encoder: Encoder
    learner: Learner
    seed: int
    source: str
    settings: dict[str, Any]

    @classmethod
    def load(cls, run: Path, name: str | None = None, imports: Sequence[str] = ()) -> Self:
        if not (run / POLICIES).exists():
            raise InputError(f"{run} is not a finished run with a policy: it has no {POLICIES}.")
        stored = read_json(run / POLICIES, FORMAT)
        entries = {each["name"]: each for each in stored["policies"]}
        if (name := name or next(iter(entries))) not in entries:
            raise InputError(f"{run} has no policy {name!r}. Choose from {', '.join(entries)}.")
        _import_models(imports)
        return cls(
            name,
            Preparation.from_dict(stored["preparation"]),
            Encoder.restore(run / entries[name]["encoder"]),
            Learner.restore(run / entries[name]["learner"]),
            entries[name]["seed"],
            stored["source"],
            stored["settings"],
        )

    def recommend(self, data: pd.DataFrame | Cohort) -> pd.DataFrame:
        """Advice for each row of a plain table, sorted by `stay` and `step`.

        The columns are `stay`, `step`, `p_0` ... `p_{K-1}`, the likeliest `action`, and what that
        means in doses where the training data had them.
        """
        if isinstance(data, pd.DataFrame):
            settings = self.settings if kind_of_source(self.source) == "table" else {}
            data = read_table(data, TableOptions.from_settings(settings), for_advice=True)
        self.preparation.require_like_training(data)
        probabilities = pd.DataFrame(self.probabilities(data).numpy()).add_prefix("p_")
        actions = probabilities.to_numpy().argmax(axis=1)
        advice = data.steps[["stay", "step"]].join(probabilities).assign(action=actions)
        return advice.join(self.preparation.actions.meanings(), on="action")

    def read(self, data: str, options: CohortOptions, for_advice: bool = False) -> Cohort:
        """Any data, read as the training data was unless `options` say otherwise."""
        options = options.reading_like(self.source, self.settings, data)
        return load_cohort(data, options, for_advice=for_advice)

    def encode(self, cohort: Cohort) -> Trajectories:
        """The cohort's stays, as the states that the learner sees."""
        ours, theirs = (each.get("step_hours") for each in (self.settings, cohort.settings))
        if ours and theirs and ours != theirs:
            raise InputError(f"The policy's steps are {ours:g} hours, and the data's {theirs:g}.")
        stays = self.preparation(cohort)
        earlier = stays.actions[~stays.is_last]
        if self.encoder.sees_actions and len(earlier) and (earlier == UNKNOWN).all():
            needed = " and ".join(self.preparation.actions.levels) or "action"
            raise InputError(f"This policy uses earlier treatments, and the data has no {needed}.")
        return self.encoder.encode(stays)

    def probabilities(self, cohort: Cohort) -> Tensor:
        """(N, K) for each step of the cohort."""
        return self.act(self.encode(cohort).observations)

    def act(self, states: Tensor) -> Tensor:
        """(N, d) states -> (N, K)."""
        place = self.learner.seeds.index(self.seed)
        return torch.cat([self.learner(each)[place] for each in states.split(STATES_AT_ONCE)])


def _import_models(imports: Sequence[str]) -> None:
    for package in (sepsis_encoders, sepsis_rl):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for name in imports:
        try:
            import_module(name)
        except ImportError as error:
            raise InputError(f"--imports: {error}. Is it on PYTHONPATH?") from error
