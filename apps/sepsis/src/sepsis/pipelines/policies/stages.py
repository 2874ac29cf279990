"""A recipe's trainings, checked before any of them runs."""

from dataclasses import dataclass
from pathlib import Path

from sepsis.config_files import merged
from sepsis.pipelines.policies.recipe import PolicyRecipe
from sepsis.training import Stage, Training
from sepsis_encoders.encoder import Encoder
from sepsis_rl.learner import Learner

SNAPSHOTS = 10


@dataclass(frozen=True)
class Stages:
    """A recipe's trainings. Each learner is trained on each encoder, and named after both."""

    encoders: dict[str, Training]
    learners: dict[str, tuple[str, Training]]
    behaviour: Training | None

    @classmethod
    def of(cls, recipe: PolicyRecipe, out: Path) -> "Stages":
        def training(
            key: str, kind: type, stage: Stage, folder: str, snapshots: int = 0
        ) -> Training:
            seeded = merged({"seed_everything": recipe.seed, "data": {"seed": recipe.seed}}, stage)
            config = merged(seeded, {"trainer": recipe.trainer})
            found = Training(key, kind, config, out / folder, snapshots)
            found.check()
            return found

        encoders = {
            name: training(f"encoders.{name}", Encoder, stage, f"encoders/{name}")
            for name, stage in recipe.encoders.items()
        }
        learners = {
            f"{on}-{name}": (
                on,
                training(f"learners.{name}", Learner, stage, f"learners/{on}-{name}", SNAPSHOTS),
            )
            for on in encoders
            for name, stage in recipe.learners.items()
        }
        behaviour = (
            training("behaviour", Learner, recipe.behaviour, "behaviour")
            if recipe.behaviour
            else None
        )
        return cls(encoders, learners, behaviour)
