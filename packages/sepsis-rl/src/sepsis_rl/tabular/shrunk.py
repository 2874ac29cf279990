"""Value iteration on a learned abstraction, with advantages shrunk towards the clinicians."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sepsis_data.errors import require_positive
from sepsis_data.trajectories import Trajectories
from sepsis_rl.abstraction import Abstraction, Clusters
from sepsis_rl.tabular.learner import TabularLearner, one_state, well_populated

POOLED_CAUTION = 300.0


class ShrunkValueIteration(TabularLearner):
    """Believes an action's gain in a state only as far as its count there, m, warrants.

    The gain is shrunk towards what all states say: how this action does overall, and how actions
    do that are as rare. It is then trusted to the degree m^2 / (m^2 + gate^2). What is not trusted
    can count against an action, and never for it.

    Args:
        caution: The pseudo-counts of that prior.
        gate: The count below which an action's gain is mostly disbelieved.
    """

    def __init__(self, caution: float = 30.0, gate: float = 10.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(caution=caution, gate=gate)
        self.caution, self.gate = caution, gate

    def partition(self, stays: Trajectories, seed: int) -> tuple[Tensor, Tensor, sparse.csr_array]:
        model = Abstraction.fit(stays, seed)
        beliefs = model.beliefs(stays)
        kept = well_populated(beliefs.likeliest(beliefs.hindsight), stays, len(model))
        if not kept.any():
            return one_state(stays)
        mask, found = torch.from_numpy(kept), model.clusters
        clusters = Clusters(found.means[mask], found.variance, found.sizes[mask])
        lifts = model.lifts[np.append(kept, True)][:, kept]
        beliefs = replace(
            model, clusters=clusters, actions=model.actions[kept], lifts=lifts
        ).beliefs(stays)
        standardised = (clusters.means / clusters.variance).T
        slopes = standardised / model.scale[:, None]
        offsets = clusters.sizes.log() - (standardised * clusters.means.T).sum(0) / 2
        return slopes, offsets - model.centre @ slopes, beliefs.matrix(beliefs.hindsight)

    def advantages(self, gains: np.ndarray, counts: np.ndarray) -> np.ndarray:
        octave = np.log2(counts + 1).astype(int)
        seen = np.bincount(octave.ravel(), counts.ravel())
        by_octave = np.bincount(octave.ravel(), gains.ravel()) / (seen + POOLED_CAUTION)
        by_octave[0] = by_octave[:3].min()  # An unseen action is no safer than a very rare one.
        rarity = by_octave[octave]
        overall = (gains - counts * rarity).sum(0) / (counts.sum(0) + POOLED_CAUTION)
        shrunk = (gains + self.caution * (rarity + overall)) / (counts + self.caution)
        trust = counts**2 / (counts**2 + self.gate**2)
        return trust * shrunk + (1 - trust) * rarity.clip(max=0)
