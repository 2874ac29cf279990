"""Double DQN, with a dueling head and prioritised replay as options.

van Hasselt et al. 2016, "Deep Reinforcement Learning with Double Q-learning". Wang et al. 2016,
"Dueling Network Architectures". Schaul et al. 2016, "Prioritized Experience Replay".
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sepsis_rl.networks import Spread, taken
from sepsis_rl.transitions import Transitions
from sepsis_rl.value import QLearner

PRIORITY_FLOOR = 0.01
ROWS_AT_ONCE = 2048


class DoubleDQN(QLearner):
    """Q-learning with no regard for what the clinicians did.

    Args:
        dueling: Whether Q = V + A - mean(A).
        priority: alpha. A transition is drawn in proportion to (|TD error| + 0.01)^alpha. All
            errors are measured afresh each epoch, so that no checkpoint holds one for each row.
        correction: beta. A draw is weighted by its probability to the power -beta.
    """

    weights: Tensor | None = None

    def __init__(
        self, dueling: bool = False, priority: float = 0.0, correction: float = 0.9, **kwargs: Any
    ) -> None:
        self.dueling = dueling
        super().__init__(**kwargs)
        self.priority, self.correction = priority, correction

    def q_network(self) -> nn.Module:
        if not self.dueling:
            return super().q_network()
        terms = F.pad(torch.eye(self.n_actions) - 1 / self.n_actions, (1, 0), value=1.0)
        return nn.Sequential(self.network(1 + self.n_actions), Spread(terms))

    def loss(self, batch: Transitions) -> Tensor:
        q = taken(self.q(batch.states), batch.actions)
        td = F.smooth_l1_loss(q, self.target(batch), reduction="none")
        return (td if self.weights is None else td * self.weights.gather(1, batch.rows)).mean(-1)

    @torch.no_grad()
    def priorities(self, table: Transitions) -> Tensor | None:
        if not self.priority:
            return None
        batches = (table.gather(rows) for rows in table.rows.split(ROWS_AT_ONCE))
        errors = [self.target(each) - taken(self.q(each.states), each.actions) for each in batches]
        priorities = (torch.cat(errors, 1).abs().nan_to_num(0, 0) + PRIORITY_FLOOR) ** self.priority
        self.weights = (priorities / priorities.amin(1, keepdim=True)) ** -self.correction
        return priorities
