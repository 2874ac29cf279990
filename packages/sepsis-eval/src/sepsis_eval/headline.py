"""The verdict on a policy: its difference from the clinicians, and when that cannot be trusted."""

from dataclasses import dataclass, replace
from math import exp, inf, nan
from typing import Any, Self

from sepsis_data.trajectories import Trajectories
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.intervals import LEVEL, Estimate, critical_value, survival
from sepsis_eval.overlap import Overlap

HEADLINE = "orthogonal"
MIN_PATIENTS = 30
MIN_OF_EACH_OUTCOME = 10
MOST_PREDICTABLE = 0.8
MOST_UNSUPPORTED = 0.7


@dataclass(frozen=True, eq=False)
class Headline:
    """One policy on one log.

    Attributes:
        log: The judged stays.
        estimated: The working model's estimate.
        at_stake: The share of the stays of whose outcome under the policy the log says nothing.
            Above 0, there is no verdict, and the intervals hold whatever became of them.
        reasons: Why, in words.
        is_defined: Whether the table is a policy at all.
    """

    log: Trajectories
    estimated: Difference
    at_stake: float = 0.0
    reasons: tuple[str, ...] = ()
    is_defined: bool = True

    def guarded(self, overlap: Overlap, predictability: float, peeks_at: str | None) -> Self:
        """With the faults of a log or a table that a standard error cannot notice."""
        if peeks_at:
            reason = (
                f"These probabilities tell more of {peeks_at} than the records before each "
                "decision do. They were made with hindsight, learned from these patients, or use "
                "something that the records lack, so they cannot be judged."
            )
            return replace(self, at_stake=1.0, reasons=(reason,), is_defined=False)
        if not has_enough(self.log):
            reason = (
                f"A verdict needs {MIN_PATIENTS} patients, with at least {MIN_OF_EACH_OUTCOME} "
                "stays of each outcome."
            )
            return replace(self, at_stake=1.0, reasons=(reason,))
        if predictability > MOST_PREDICTABLE:
            share = overlap.departure
            reason = (
                "The clinicians' actions follow almost wholly from the records, so like patients "
                "were never treated differently, and nothing shows what another action does."
            )
        elif overlap.unsupported > MOST_UNSUPPORTED:
            share = overlap.departure * overlap.unsupported
            reason = (
                f"{overlap.unsupported:.0%} of the policy's departures from usual care are to "
                "actions that clinicians hardly ever take in like patients, so the records cannot "
                "say what it would do."
            )
        else:
            return self
        decisions = len(self.log.actions) / len(self.log)
        return replace(self, at_stake=max(1e-6, min(1.0, share * decisions)), reasons=(reason,))

    @property
    def clinicians(self) -> Estimate:
        return survival(self.log.survived.double().numpy(), self.log.patients.numpy())

    @property
    def verdict(self) -> str:
        return self.difference().verdict

    def difference(self, level: float = LEVEL) -> Estimate:
        """The policy's survival less the clinicians'."""
        observed = self.clinicians
        found = self.estimated.interval(self.log.patients, level)
        return self._bounded(found, 0, -observed.high, 1 - observed.low)

    def estimate(self) -> Estimate:
        """The policy's survival."""
        found = self._value.interval(self.log.patients)
        return self._bounded(found, self.clinicians.value, 0, 1)

    def contrast(self, other: Self) -> dict[str, Any]:
        """This policy's survival less the other's, and the ratio of their risks of death."""
        patients, risks = self.log.patients, [1 - each.estimate().value for each in (self, other)]
        both = replace(
            self,
            at_stake=min(1.0, self.at_stake + other.at_stake),
            is_defined=self.is_defined and other.is_defined,
        )
        gap = both._bounded((self.estimated - other.estimated).interval(patients), 0, -1, 1)
        ratio = Estimate(nan, nan, nan)
        if both.is_defined and min(risks) > 0:
            logs = self._value.scaled(1 / risks[0]) - other._value.scaled(1 / risks[1])
            margin = critical_value() * logs.standard_error(patients)
            factor = inf if both.at_stake or margin > 100 else exp(margin)
            ratio = Estimate(*(risks[0] / risks[1] * f for f in (1, 1 / factor, factor)))
        return {**gap.to_json(), "risk_ratio": ratio.to_json()}

    @property
    def _value(self) -> Difference:
        survived, estimated = self.log.survived.double(), self.estimated
        return replace(
            estimated,
            value=estimated.value + float(survived.mean()),
            influence=estimated.influence + (survived - survived.mean()) / len(survived),
        )

    def _bounded(self, found: Estimate, usual: float, least: float, most: float) -> Estimate:
        """Within what is possible, and holding all that the stays at stake could make of it."""
        if self.at_stake:
            ends = (usual + self.at_stake * (end - usual) for end in (least, most))
            found = found.covering(Estimate(usual, *ends))
        found = found.clipped(least, most)
        return found if self.is_defined else replace(found, value=nan)


def has_enough(log: Trajectories) -> bool:
    """Whether there are enough patients, deaths and survivors for a normal interval."""
    survivors = int(log.survived.sum())
    rarer = min(survivors, len(log) - survivors)
    return len(log.patients.unique()) >= MIN_PATIENTS and rarer >= MIN_OF_EACH_OUTCOME
