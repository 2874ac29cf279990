"""A recipe's trainings, checked before any of them runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sepsis.config_files import merged
from sepsis.pipelines.policies.recipe import PolicyRecipe
from sepsis.training import Stage, Training
from sepsis_data.errors import InputError
from sepsis_encoders.encoder import Encoder
from sepsis_rl.learner import Learner

SNAPSHOTS = 10


@dataclass(frozen=True)
class Stages:
    """A policy is a learner on an encoder's states, and is named after both.

    Attributes:
        learners: For each policy, its encoder's name and its training.
        behaviour: The clone of the clinicians.
    """

    encoders: dict[str, Training]
    learners: dict[str, tuple[str, Training]]
    behaviour: Training

    @classmethod
    def of(cls, recipe: PolicyRecipe, out: Path) -> Self:
        def training(
            key: str, kind: type, stage: Stage, folder: str, snapshots: int = 0
        ) -> Training:
            seeded = merged({"seed_everything": recipe.seed, "data": {"seed": recipe.seed}}, stage)
            config = merged(seeded, {"trainer": recipe.trainer})
            return Training(key, kind, config, out / folder, snapshots).checked()

        encoders, learners = {}, {}
        for name, stage in recipe.encoders.items():
            encoders[name] = training(f"encoders.{name}", Encoder, stage, f"encoders/{name}")
        for name, stage in recipe.learners.items():
            chosen = stage.get("encoders") or list(encoders)
            if not isinstance(chosen, list) or not all(str(each) in encoders for each in chosen):
                raise InputError(f"learners.{name}.encoders must list some of {list(encoders)}.")
            config = {key: value for key, value in stage.items() if key != "encoders"}
            for on in map(str, chosen):
                folder = f"learners/{on}-{name}"
                learners[f"{on}-{name}"] = (
                    on,
                    training(f"learners.{name}", Learner, config, folder, SNAPSHOTS),
                )
        if recipe.prefer not in (None, *learners):
            raise InputError(f"prefer must be one of {', '.join(learners)}, not {recipe.prefer!r}.")
        return cls(
            encoders, learners, training("behaviour", Learner, recipe.behaviour, "behaviour")
        )
