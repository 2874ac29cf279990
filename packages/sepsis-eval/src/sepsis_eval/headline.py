"""The verdict on a policy: its difference from the clinicians, and when that cannot be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Any, Self

from scipy.optimize import brentq

from sepsis_data.base.privacy import FEWEST
from sepsis_data.trajectories import Trajectories
from sepsis_eval.estimators.difference import Difference
from sepsis_eval.intervals import LEVEL, Estimate, survival
from sepsis_eval.overlap import Overlap

HEADLINE = "orthogonal"
MIN_PATIENTS = 30
MOST_PREDICTABLE = 0.8
MOST_UNSUPPORTED = 0.7
UNSEEN_WORTH_SAYING = 0.05
LARGEST_RATIO, ROUNDING = 1000, 1e-9


@dataclass(frozen=True, eq=False)
class Headline:
    """One policy on one log.

    Attributes:
        log: The judged stays.
        estimated: The working model's estimate.
        at_stake: The share of the stays of whose outcome under the policy the log says nothing.
            The intervals hold whatever became of them.
        is_barred: Whether there can be no verdict, whatever the estimate.
        is_defined: Whether the table is a policy at all.
        reasons: Why, in words.
    """

    log: Trajectories
    estimated: Difference
    at_stake: float = 0.0
    is_barred: bool = False
    is_defined: bool = True
    reasons: tuple[str, ...] = ()

    def guarded(self, overlap: Overlap, predictability: float, peeks_at: str | None) -> Self:
        """With the faults of a log or a table that a standard error cannot notice."""
        if peeks_at:
            reason = (
                f"These probabilities tell more of {peeks_at} than the evaluation can from the "
                "records before each decision. They were made with hindsight, learned from these "
                "patients, or use something that it cannot see, so they cannot be judged."
            )
            return replace(self._barred(1.0, reason), is_defined=False)
        if not has_enough(self.log):
            needs = f"{MIN_PATIENTS} patients, with at least {FEWEST} stays of each outcome"
            return self._barred(1.0, f"A verdict needs {needs}.")
        if predictability > MOST_PREDICTABLE:
            reason = (
                "The clinicians' actions follow almost wholly from the records, so like patients "
                "were never treated differently, and nothing shows what another action does."
            )
            return self._barred(overlap.departure, reason)
        if overlap.unsupported > MOST_UNSUPPORTED:
            reason = (
                f"{overlap.unsupported:.0%} of the policy's departures from usual care are to "
                "actions that clinicians hardly ever take in like patients, so the records cannot "
                "say what it would do."
            )
            return self._barred(overlap.departure * overlap.unsupported, reason)
        unclipped = self._value.interval(self.log)
        if unclipped.low > 1 or unclipped.high < 0:
            return self._barred(1.0, "The estimate is an impossible one, so its model has failed.")
        return self

    def without_like_doses(self, overlap: Overlap) -> Self:
        """Where no neighbouring dose speaks for an action that such patients never got."""
        if self.is_barred or not overlap.unmatched:
            return self
        reason = (
            f"In {overlap.unmatched:.1%} of its decisions, the policy takes an action that like "
            "patients were never given. The interval allows for any outcome of those."
        )
        return replace(self, at_stake=self._in_stays(overlap.unmatched), reasons=(reason,))

    def with_like_doses(self, overlap: Overlap) -> Self:
        """Where the estimate reaches such actions from their neighbours, it says so."""
        if self.is_barred or overlap.unseen < UNSEEN_WORTH_SAYING:
            return self
        reason = (
            f"Clinicians hardly ever take {overlap.unseen:.0%} of the policy's decisions in like "
            "patients. The effect of those is inferred from other actions and patients."
        )
        return replace(self, reasons=(reason,))

    @cached_property
    def clinicians(self) -> Estimate:
        return survival(self.log.survived.double().numpy(), self.log.patients.numpy())

    @property
    def verdict(self) -> str:
        return self.difference().verdict

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the most that a difference from the clinicians can be."""
        return -self.clinicians.high, 1 - self.clinicians.low

    def difference(self, level: float = LEVEL) -> Estimate:
        """The policy's survival less the clinicians'."""
        found = self._bounded(self.estimated.interval(self.log, level), 0, *self.limits)
        return replace(found, value=self.estimate().value - self.clinicians.value)

    def estimate(self) -> Estimate:
        """The policy's survival."""
        if not (self.is_barred or self.at_stake or self._changes_anything):
            return self.clinicians
        found = self._value.interval(self.log)
        return self._bounded(found, self.clinicians.value, 0, 1)

    def gap(self, other: Self) -> Estimate:
        """This policy's survival less the other's."""
        found = (self.estimated - other.estimated).interval(self.log)
        if self.is_barred or other.is_barred:
            found = found.covering(Estimate(0, 0, 0))
        (least, most), ours, theirs = self.limits, self.at_stake, other.at_stake
        low, high = (
            found.low + ours * least - theirs * most,
            found.high + ours * most - theirs * least,
        )
        return Estimate(self.estimate().value - other.estimate().value, low, high).clipped(-1, 1)

    def contrast(self, other: Self) -> dict[str, Any]:
        """The `gap`, and the ratio of their risks of death."""
        risks = [1 - each.estimate().value for each in (self, other)]
        ratio = Estimate(nan, nan, nan)
        if all(risk > 0 for risk in risks):
            ratio = self._risk_ratio(other, risks[0] / risks[1])
        if self.at_stake or other.at_stake:
            ratio = replace(ratio, low=nan, high=nan)
        return {**self.gap(other).to_json(), "risk_ratio": ratio.to_json()}

    def _risk_ratio(self, other: Self, value: float) -> Estimate:
        """Fieller's interval: each r at which our risk less r times theirs may be 0.

        So it holds 1 just when the difference's holds 0. It may have no upper end.
        """
        ours, theirs = self._value, other._value

        def end(ratio: float, side: str) -> float:
            gap = (theirs.scaled(ratio) - ours).interval(self.log)
            return getattr(gap, side) + 1 - ratio

        def root(side: str, far: float, failing: float) -> float:
            if abs(here := end(value, side)) < ROUNDING:  # As between two that are the same.
                return value
            if here * end(far, side) > 0:
                return failing
            return brentq(end, value, far, (side,), xtol=1e-5)

        return Estimate(value, root("low", 0, 0.0), root("high", LARGEST_RATIO, nan))

    @cached_property
    def _changes_anything(self) -> bool:
        return self.estimated.interval(self.log) != Estimate(0, 0, 0)

    @property
    def _value(self) -> Difference:
        survived, estimated = self.log.survived.double(), self.estimated
        return replace(
            estimated,
            value=estimated.value + float(survived.mean()),
            influence=estimated.influence + (survived - survived.mean()) / len(survived),
            leverage=estimated.leverage + 1 / len(survived),
        )

    def _barred(self, decisions: float, reason: str) -> Self:
        return replace(self, at_stake=self._in_stays(decisions), is_barred=True, reasons=(reason,))

    def _in_stays(self, decisions: float) -> float:
        """The largest share of the stays that this share of the decisions can lie in."""
        return min(1.0, decisions * len(self.log.actions) / len(self.log))

    def _bounded(self, found: Estimate, usual: float, least: float, most: float) -> Estimate:
        """Within what is possible, and holding all that the stays at stake could make of it."""
        if self.is_barred:
            found = found.covering(Estimate(usual, usual, usual))
        low, high = (self.at_stake * (end - usual) for end in (least, most))
        value = found.value if self.is_defined else nan
        return Estimate(value, found.low + low, found.high + high).clipped(least, most)


def has_enough(log: Trajectories) -> bool:
    """Whether there are enough patients, deaths and survivors for a normal interval."""
    survivors = int(log.survived.sum())
    rarer = min(survivors, len(log) - survivors)
    return len(log.patients.unique()) >= MIN_PATIENTS and rarer >= FEWEST
