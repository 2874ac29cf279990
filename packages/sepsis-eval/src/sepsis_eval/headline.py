"""The one rule that gives a policy's value, its interval and the verdict, on any data."""

from dataclasses import dataclass, replace
from math import copysign, hypot
from typing import Self

from sepsis_eval.importance import point_estimate
from sepsis_eval.intervals import LEVEL, Estimate, critical_value, wilson
from sepsis_eval.model_based.pooling import DOUBT, pooled
from sepsis_eval.model_based.readings import Readings
from sepsis_eval.weights import Weighted

MIN_PATIENTS = 30
MIN_OF_EACH_OUTCOME = 3
MAX_UNSEEN = 0.1
MAX_MISFIT = 0.6
SMALL_SAMPLE = 8.0  # Over the number of patients, the SD of the bias that thin counts leave.
THIN_STATES = 0.3  # The most further understatement when only the judged stays are counted.
WORTH_SAYING = 0.01  # An allowance with a smaller SD goes unmentioned.
TRUSTED_ESS = 100


@dataclass(frozen=True)
class Setting:
    """What holds for every policy that is judged on one log.

    Attributes:
        clinicians: The observed survival.
        patients: Their number.
        rarer_outcome: The number of deaths or of survivals, whichever is less.
        ambiguity: The probability that a step is not in its likeliest state.
        shortfall: By how many nats a step another model predicts the clinicians better.
        calibrated: Whether the model recovered the observed survival.
    """

    clinicians: Estimate
    patients: int
    rarer_outcome: int
    ambiguity: float
    shortfall: float
    calibrated: bool

    @property
    def misfit(self) -> float:
        """The share of a policy's stake by which states that fit this badly may mislead.

        Either sign of a bad fit counts for little alone, and for much beside the other. The two
        weights were set on simulated worlds.
        """
        doubt = self.ambiguity * (0.6 + 18 * self.shortfall)
        return min(MAX_MISFIT, doubt + self.shortfall)


@dataclass(frozen=True)
class Headline:
    """A policy's value, and all that is needed for its interval at any level.

    Attributes:
        value: Its probability of survival.
        clinicians: Theirs.
        error: The SD of the value's error.
        downside: A further SD, downwards only.
        upside: A further SD, upwards only.
        at_least: An interval that must be covered too.
        barred: The verdicts that the evidence cannot bear, whatever the interval.
        reasons: Why it is as wide as it is, or a verdict is barred.
    """

    value: float
    clinicians: float
    error: float
    downside: float
    upside: float
    at_least: Estimate | None
    barred: tuple[str, ...]
    reasons: list[str]

    @classmethod
    def of(cls, readings: Readings, weighted: Weighted, rare: float, setting: Setting) -> Self:
        """`rare` is the share of the policy's decisions that the behaviour model finds rare."""
        value, noise = pooled(readings)
        clinicians, z = setting.clinicians, critical_value()
        sampling = max(clinicians.value - clinicians.low, clinicians.high - clinicians.value) / z
        sampling = hypot(sampling, SMALL_SAMPLE / setting.patients)
        support = hypot(DOUBT * readings.unsupported, readings.rarity_error)
        misfit = setting.misfit * readings.stake
        error = hypot(noise, sampling, support, misfit)
        # Rough states understate any effect, and hide the harm of rare actions most of all.
        effect = value - clinicians.value
        thinness = 0 if readings.other else min(THIN_STATES * abs(effect), readings.borrowed)
        understated = 2 * setting.misfit * effect + copysign(thinness, effect)
        downside = hypot(min(understated, 0), setting.misfit * rare * readings.swing)
        upside = max(understated, 0)
        allowances = {
            "few patients were judged": sampling,
            "the policy takes actions that clinicians seldom took in like patients": support,
            "the model's states describe these patients only roughly": hypot(
                misfit, downside, upside
            ),
        }
        reasons = [
            f"The interval is wider because {cause}."
            for cause, size in allowances.items()
            if size > max(WORTH_SAYING, error / 2)
        ]
        if not setting.calibrated:
            reasons.append(
                "The model did not recover the survival that was observed, so only the judged "
                "stays were counted."
            )
        headline = cls(value, clinicians.value, error, downside, upside, None, (), reasons)
        return headline._guarded(readings, weighted, setting)

    def estimate(self, level: float = LEVEL) -> Estimate:
        z = critical_value(level)
        below, above = hypot(self.error, self.downside), hypot(self.error, self.upside)
        interval = Estimate(self.value, self.value - z * below, self.value + z * above)
        return interval.covering(self.at_least or interval).clipped()

    def difference(self, policies: int = 1) -> Estimate:
        """From the clinicians. The intervals of that many policies hold together at `LEVEL`."""
        return self.estimate(1 - (1 - LEVEL) / policies).minus(self.clinicians)

    def verdict(self, policies: int = 1) -> str:
        found = self.difference(policies).verdict
        return "undecided" if found in self.barred else found

    def _guarded(self, readings: Readings, weighted: Weighted, setting: Setting) -> Self:
        """The cases that the model's own standard error cannot be trusted to notice."""
        ess = point_estimate(weighted, "ess")
        if setting.patients < MIN_PATIENTS or setting.rarer_outcome < MIN_OF_EACH_OUTCOME:
            reason = (
                f"A verdict needs {MIN_PATIENTS} patients, with at least {MIN_OF_EACH_OUTCOME} "
                f"deaths and {MIN_OF_EACH_OUTCOME} survivors among their stays."
            )
            at_least = wilson(self.value, ess).covering(setting.clinicians)
            return replace(self, at_least=at_least, barred=("better", "worse"), reasons=[reason])
        if readings.unseen > MAX_UNSEEN:
            reason = (
                f"No clinician took {readings.unseen:.0%} of the policy's decisions in a like "
                "patient, so it cannot be called better."
            )
            return replace(self, barred=("better",), reasons=[*self.reasons, reason])
        if ess >= TRUSTED_ESS and 0.8 < weighted.weights[weighted.last].mean() < 1.25:
            sampled, own = wilson(point_estimate(weighted, "wis"), ess), self.estimate()
            if sampled.low > own.high or sampled.high < own.low:
                reason = (
                    "The interval is wider because importance sampling disagrees with the model."
                )
                return replace(self, at_least=sampled, reasons=[*self.reasons, reason])
        return self
