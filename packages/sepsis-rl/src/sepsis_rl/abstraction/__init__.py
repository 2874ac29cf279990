"""State abstractions: a finite set of states, learned from a log of stays."""

from sepsis_rl.abstraction.clusters import Clusters
from sepsis_rl.abstraction.hidden_markov import Abstraction, Beliefs

__all__ = ["Abstraction", "Beliefs", "Clusters"]
