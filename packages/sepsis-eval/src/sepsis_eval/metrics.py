"""The importance-sampling estimators as torchmetrics."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from sepsis_data.trajectories import Trajectories
from sepsis_eval.importance import point_estimate, require_known
from sepsis_eval.softmax_q import DISCOUNT, clipped_wis, signed_outcomes
from sepsis_eval.weights import Weighted, model_values, outcomes, ratios


class WeightedStays(Metric):
    """Gathers whole stays over batches and ranks, for one policy or a stack of S.

    Per-decision weights are normalised across all stays at each step, so the state is the steps
    themselves, five numbers each, and not a sum.
    """

    full_state_update = False
    discount = 1.0
    steps: list[Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.add_state("steps", default=[], dist_reduce_fx="cat")

    def update(self, probabilities: Tensor, log: Trajectories, q: Tensor | None = None) -> None:
        """Add stays that have propensities, with (N, K) or (S, N, K) probabilities and Q-values."""
        columns = (ratios(probabilities, log), *model_values(probabilities, q, log))
        table = torch.stack(torch.broadcast_tensors(*columns, self.rewards(log), log.is_last), -1)
        self.steps.append(table.detach().float().movedim(-2, 0))

    def rewards(self, log: Trajectories) -> Tensor:
        return outcomes(log)

    def gathered(self) -> tuple[list[Weighted], torch.Size]:
        """A log for each policy, and the shape of their stack."""
        table = dim_zero_cat(self.steps).cpu()
        policies = table.reshape(len(table), -1, table.shape[-1]).permute(1, 2, 0)
        lengths = (policies[0, -1].nonzero()[:, 0] + 1).diff(
            prepend=torch.zeros(1, dtype=torch.long)
        )
        logs = [
            Weighted.of_rows(rho, rewards, lengths, q, v, self.discount)
            for rho, q, v, rewards, _ in policies
        ]
        return logs, table.shape[1:-1]

    def as_tensor(self, values: list[float], shape: torch.Size) -> Tensor:
        limit = torch.finfo(torch.float32).max
        exact = torch.tensor(values, dtype=torch.float64).clamp(-limit, limit)
        return exact.float().view(shape).to(self.device)


class OffPolicyEstimates(WeightedStays):
    """Survival by several estimators at once; `compute` gives a dict of them.

    Args:
        estimators: Any of "is", "pdis", "wis", "pdwis", "dr", "wdr" and "ess".
    """

    def __init__(self, estimators: Sequence[str] = ("wis", "ess")) -> None:
        super().__init__()
        require_known(estimators)
        self.estimators = list(estimators)

    def compute(self) -> dict[str, Tensor]:
        logs, shape = self.gathered()
        return {
            name: self.as_tensor([point_estimate(log, name) for log in logs], shape)
            for name in self.estimators
        }


class OffPolicyEstimate(WeightedStays):
    """Survival by one estimator, or with "ess" the effective sample size."""

    higher_is_better = True

    def __init__(self, estimator: str = "wis") -> None:
        super().__init__()
        require_known([estimator])
        self.estimator = estimator

    def compute(self) -> Tensor:
        logs, shape = self.gathered()
        return self.as_tensor([point_estimate(log, self.estimator) for log in logs], shape)


class SoftmaxQScore(WeightedStays):
    """`softmax_q_wis`, given softmax(Q) as the probabilities, beside the clinicians' return."""

    discount = DISCOUNT

    def rewards(self, log: Trajectories) -> Tensor:
        return signed_outcomes(log)

    def compute(self) -> dict[str, Tensor]:
        logs, shape = self.gathered()
        return {
            "policy": self.as_tensor([clipped_wis(log) for log in logs], shape),
            "clinicians": self.as_tensor([logs[0].returns.mean()], torch.Size()),
        }
