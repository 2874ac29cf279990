"""Whether clinicians ever did what a policy would do, in patients like those it would do it to."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sepsis_data.trajectories import UNKNOWN, Trajectories

UNSEEN, RARE = 0.001, 0.01
BANDS = (UNSEEN, RARE, 0.05, 0.2)
MANY_UNMATCHED, LARGE_SHARE = 50, 0.05
SAMPLED_ROWS = 50_000


def spaced_decisions(log: Trajectories) -> Tensor:
    """The rows whose action is known; of a large log, those of evenly spaced stays."""
    is_kept = log.stay % (1 + len(log.actions) // SAMPLED_ROWS) == 0
    known = log.actions != UNKNOWN
    return (known & is_kept if (known & is_kept).any() else known).nonzero()[:, 0]


@dataclass(frozen=True)
class Overlap:
    """A policy's decisions, by the clinicians' probability of taking them.

    Attributes:
        agreement: Its mean probability of the logged action.
        bands: The shares of its decisions in the ranges that `BANDS` part.
        unsupported: The share of its departures from the clinicians that go to actions
            with less than the `least` probability that counts as support.
        departure: The share of its decisions that depart from theirs.
        unmatched: The share of its decisions, from the least usual up, before clinicians are
            twice seen to do the same. It is 0 unless those are many.
    """

    agreement: float
    bands: list[float]
    unsupported: float
    departure: float
    unmatched: float

    @classmethod
    def measure(
        cls, policy: Tensor, behaviour: Tensor, log: Trajectories, least: float = RARE
    ) -> Self:
        """From (N, K) probabilities of the policy and of the clinicians."""
        rows = spaced_decisions(log)
        policy, behaviour = policy[rows].float(), behaviour[rows]
        places = torch.bucketize(behaviour, torch.tensor(BANDS)).flatten()
        bands = places.bincount(policy.flatten().double(), len(BANDS) + 1) / len(rows)
        excess = (policy - behaviour).clamp(min=0)
        is_unusual = (behaviour < BANDS[-1]) & (policy > 0)
        order = behaviour[is_unusual].argsort(stable=True)
        wanted, taken = policy[is_unusual][order], log.one_hot(log.actions[rows])[is_unusual][order]
        unmatched = float(wanted[(wanted * taken).cumsum(0) < 2].sum())
        is_many = unmatched >= max(MANY_UNMATCHED, LARGE_SHARE * len(rows))
        return cls(
            agreement=float(policy.gather(1, log.actions[rows, None]).mean()),
            bands=bands.tolist(),
            unsupported=float(excess[behaviour < least].sum() / excess.sum().clamp(min=1e-6)),
            departure=float(excess.sum() / len(rows)),
            unmatched=unmatched / len(rows) if is_many else 0.0,
        )

    @property
    def unseen(self) -> float:
        return self.bands[0]

    @property
    def rare(self) -> float:
        return self.bands[0] + self.bands[1]


def predictability(behaviour: Tensor, log: Trajectories) -> float:
    """The share of the actions' entropy that the history explains: McFadden's R squared."""
    rows = spaced_decisions(log)
    actions = log.actions[rows]
    entropy = -(actions.bincount() / len(actions))[actions].log().mean()
    left = -behaviour[rows, actions].log().mean()
    return float(1 - left / entropy) if entropy > 0 else 1.0
