"""The bias correction and the standard error of a chain's value."""

from dataclasses import dataclass

import numpy as np

from sepsis_eval.model_based.chain import Chain


@dataclass(frozen=True, eq=False)
class Corrected:
    """A chain's gain, with its pull towards the clinicians taken out.

    Attributes:
        gain: The expected sum of gains.
        error: Its standard error.
        correction: The part of it that was extrapolated.
        stakes: (2Z,) the SD of true differences in survival between a source's actions.
    """

    gain: float
    error: float
    correction: float
    stakes: np.ndarray


def corrected(chain: Chain) -> Corrected:
    """Credit what rests on the prior with the advantage that the policy shows in thin cells.

    An action that no clinician took gets no such credit, since thin cells say nothing of it.
    The estimate stays a weighted sum of independent gains, which gives its standard error.
    """
    evidence, moves, prior = chain.evidence, chain.evidence.moves, chain.evidence.prior
    sources, cells, visits = moves.sources, moves.cells, moves.visits.clip(min=1)
    credited = (chain.untrusted * prior.familiarity).sum(1)
    on_arrival = chain.to_come(np.c_[chain.rewards, credited])[1]
    later, credited_later = (moves.goes_on * each[evidence.destinations] for each in on_arrival.T)
    returns = moves.gains + later
    returns -= (prior.effects * (prior.values + moves.means(returns))[:, None]).ravel()[cells]

    # Rows count by how much of their cell one more pseudo-count would hand to the prior.
    thinness = (chain.occupancy * (1 - 1 / visits))[:, None] * chain.untrusted * chain.trust
    contrast = thinness.ravel()[cells] * chain.within
    contrast = moves.centred(contrast) / max(contrast @ (1 - 1 / visits[sources]), 1e-12)
    contrast /= 1 + prior.strength * (contrast @ contrast)
    contrast /= np.clip(1 - contrast @ credited_later, 0.5, 2)
    advantage, exposure = contrast @ returns, chain.occupancy @ credited

    returns += advantage * credited_later
    fallback = (moves.means(returns) + advantage)[:, None]
    fitted = fallback + chain.trust * (moves.by_cell(chain.within * returns) - fallback)
    trust = chain.trust.ravel()[cells]
    freedom = (1 - trust * chain.within - (1 - trust) / visits[sources]).clip(min=1e-3)
    residuals = (returns - fitted.ravel()[cells]) / np.sqrt(freedom)
    residuals = np.where(visits[sources] > 1, residuals, moves.gains)
    influence = (chain.occupancy[sources] * chain.weights + exposure * contrast) * residuals
    by_patient = np.bincount(moves.patients, influence)
    noises = (moves.by_source(moves.centred(returns) ** 2) + 3 * returns.var()) / (visits + 2)
    return Corrected(
        gain=chain.gain + exposure * advantage,
        error=float(np.sqrt(by_patient @ by_patient)),
        correction=exposure * advantage,
        stakes=np.sqrt(noises / prior.strength),
    )
