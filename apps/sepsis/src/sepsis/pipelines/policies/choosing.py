"""Which checkpoint and seed of a learner to deploy, by validation patients alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from sepsis_data.trajectories import Trajectories
from sepsis_eval import Estimate, Evaluator
from sepsis_rl.learner import Learner


@dataclass(frozen=True)
class Candidate:
    checkpoint: Path
    seed: int
    updates: int
    estimate: Estimate

    @property
    def merit(self) -> tuple[float, float, int]:
        """The lower bound comes first, so that a policy gains nothing by leaving the data."""
        return self.estimate.low, self.estimate.value, self.updates

    @property
    def description(self) -> dict[str, Any]:
        return {"seed": self.seed, "updates": self.updates, "validation": asdict(self.estimate)}


def choose(
    checkpoints: Sequence[Path], states: Tensor, log: Trajectories, evaluator: Evaluator
) -> Candidate:
    """`states` are the learner's (N, d) view of the rows of `log`."""
    learners = {path: Learner.restore(path) for path in checkpoints}
    labels = [(path, seed, each.updates) for path, each in learners.items() for seed in each.seeds]
    estimates = evaluator.estimate(log, [p for each in learners.values() for p in each(states)])
    candidates = (Candidate(*label, e) for label, e in zip(labels, estimates, strict=True))
    return max(candidates, key=lambda each: each.merit)
