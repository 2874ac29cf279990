"""Kumar et al. 2020, "Conservative Q-Learning for Offline Reinforcement Learning"."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F

from sepsis_rl.networks import cross_entropy, taken
from sepsis_rl.transitions import Transitions
from sepsis_rl.value import QLearner


class DiscreteCQL(QLearner):
    """Double DQN that lowers the values of actions which the clinicians did not take.

    Args:
        conservatism: alpha, the weight on logsumexp Q(s, .) - Q(s, a).
    """

    def __init__(self, conservatism: float = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conservatism = conservatism

    def loss(self, batch: Transitions) -> Tensor:
        q = self.q(batch.states)
        td = F.smooth_l1_loss(taken(q, batch.actions), self.target(batch), reduction="none")
        return (td + self.conservatism * cross_entropy(q, batch.actions)).mean(-1)
