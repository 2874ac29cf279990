"""Three tasks that are learned beside the forecast, only to steady its training."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.decoder import mlp


class ProxyTasks(nn.Module):
    """The current state, whether the step is the stay's last, and whether two steps are adjacent.

    They read the first block, as the second could count the doses to come and so see the end.
    """

    def __init__(self, width: int, n_features: int) -> None:
        super().__init__()
        self.state, self.last = nn.Linear(width, n_features), nn.Linear(width, 1)
        self.adjacent = mlp(2 * width, width, 1)

    def forward(
        self, stays: Trajectories, tokens: Tensor, history: Tensor, chance: Tensor
    ) -> dict[str, Tensor]:
        """Each loss, summed over steps. `chance` holds (N,) uniform draws."""
        return {
            "state": self._state(stays, history),
            "last": self._last(stays, history),
            "adjacent": self._adjacent(stays, tokens, history, chance),
        }

    def _state(self, stays: Trajectories, history: Tensor) -> Tensor:
        """On the values that are on record."""
        squares = (self.state(history) - stays.observations).square()
        return (squares if stays.observed is None else squares * stays.observed).mean(1).sum()

    def _last(self, stays: Trajectories, history: Tensor) -> Tensor:
        """A stay's last step weighs as much as all its others."""
        lengths = stays.lengths[stays.stay]
        weights = lengths / 2 / (lengths - 1).where(~stays.is_last, 1)
        logits = self.last(history)[:, 0]
        return cross_entropy(logits, stays.is_last.float(), weights, reduction="sum")

    def _adjacent(
        self, stays: Trajectories, tokens: Tensor, history: Tensor, chance: Tensor
    ) -> Tensor:
        """Half of the steps are paired with the next, and half with any step of their stay."""
        lengths = stays.lengths[stays.stay]
        anywhere = ((2 * chance - 1) * lengths).long()
        partner = anywhere.where(chance >= 0.5, stays.step + 1).minimum(lengths - 1)
        pairs = torch.cat([history, tokens.index_select(0, stays.first[stays.stay] + partner)], 1)
        is_adjacent = (partner - stays.step).abs() == 1
        return cross_entropy(self.adjacent(pairs)[:, 0], is_adjacent.float(), reduction="sum")
