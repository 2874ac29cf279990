"""A cohort as the tensors that a recipe's stages train on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sepsis.analyses import Analysis
from sepsis.pipelines.policies.recipe import PolicyRecipe
from sepsis.running.folder import HELD_OUT
from sepsis_data.actions import ActionSpace, with_known_actions
from sepsis_data.cohort import Cohort
from sepsis_data.features import choose_features
from sepsis_data.preparation import Preparation
from sepsis_data.split import PARTS, split_patients
from sepsis_data.trajectories import Trajectories
from sepsis_rl.rewards import rewards


class Inputs:
    """The split, and all that is fitted on its training patients. It refuses bad settings at once.

    Attributes:
        split: The name of each stay's part. Those that an analysis holds out are in none.
        parts: The cohort of each part.
    """

    def __init__(self, recipe: PolicyRecipe, cohort: Cohort, analyses: Iterable[Analysis]) -> None:
        cohort = with_known_actions(cohort, ActionSpace.fit(cohort, recipe.bins))
        self.recipe, self.cohort = recipe, cohort
        self.split = self._split(analyses)
        self.parts = {name: cohort.select(self.split == name) for name in PARTS}
        self.sizes = {name: len(part.stays) for name, part in self.parts.items()}
        training, features = self.parts["train"], choose_features(recipe.features, cohort.columns)
        self.preparation = Preparation.fit(training, *features, recipe.bins, recipe.scaling)
        self.acuity = (
            Preparation.fit(training, recipe.acuity, [], recipe.bins) if recipe.acuity else None
        )
        self.stays = {name: self.prepared(part) for name, part in self.parts.items()}

    def _split(self, analyses: Iterable[Analysis]) -> np.ndarray:
        stays, seed = self.cohort.stays, self.recipe.seed
        is_held = np.zeros(len(stays), dtype=bool)
        for analysis in analyses:
            analysis.check(self.cohort)
            is_held |= analysis.held_out(self.cohort, seed)
        is_free = ~stays["patient"].isin(stays["patient"][is_held]).to_numpy()
        split = np.full(len(stays), HELD_OUT, dtype=object)
        split[is_free] = split_patients(stays[is_free], self.recipe.split, seed)
        return split.astype(str)

    def prepared(self, cohort: Cohort) -> Trajectories:
        return replace(
            self.preparation(cohort),
            rewards=rewards(cohort, self.recipe.reward),
            allowed=self.recipe.limits.allowed(cohort, self.preparation.actions),
            acuity=self.acuity(cohort).observations if self.acuity else None,
        )
