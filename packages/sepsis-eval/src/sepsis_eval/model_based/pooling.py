"""One value from the readings, for a policy that may or may not have seen the other stays."""

import numpy as np

from sepsis_eval.model_based.readings import Readings

# How far the truth lies from the other stays' reading towards the sceptical one, and the prior
# chance of each: 0 for a policy that never saw those stays, and 1 for one fitted to their noise.
FLATTERY = np.linspace(0, 1, 6)
CHANCES = np.array([0.4, 0.04, 0.04, 0.04, 0.04, 0.44])
CHANCES_IF_BAD = np.array([0.9, 0.02, 0.02, 0.02, 0.02, 0.02])  # Few policies are fitted to fail.
NEITHER = 0.1  # The prior density of the truth being anywhere else.
DOUBT = 0.25  # The SD of an extrapolation's error, over its size.
NONLINEARITY = 1.2  # A chain's value varies this much more than its linear standard error says.


def pooled(readings: Readings) -> tuple[float, float]:
    """The posterior mean and SD of the value. The judged stays decide between the hypotheses."""
    judged, other = readings.judged, readings.other
    noise = (NONLINEARITY * judged.error) ** 2
    noise += DOUBT**2 * (judged.correction**2 + readings.borrowed**2) + 1e-12
    if other is None:
        return judged.value, noise**0.5
    gap = readings.sceptical - other.value
    centres = other.value + FLATTERY * gap
    spread = other.error**2 + readings.blur**2 / 2 + (gap / 10) ** 2
    spread += DOUBT**2 * (other.correction**2 + readings.unsupported**2)
    total = spread + noise
    likelihoods = np.exp(-((judged.value - centres) ** 2) / (2 * total)) / np.sqrt(
        2 * np.pi * total
    )
    weights = np.append((CHANCES if gap < 0 else CHANCES_IF_BAD) * likelihoods, NEITHER)
    means = np.append(centres + spread / total * (judged.value - centres), judged.value)
    variances = np.append(np.full(len(centres), spread * noise / total), noise)
    mean = np.average(means, weights=weights)
    return float(mean), float(np.sqrt(np.average(variances + (means - mean) ** 2, weights=weights)))
