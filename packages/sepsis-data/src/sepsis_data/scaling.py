"""Clinical units to model inputs, by statistics of the training patients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

SKEWED = 2.0
LOG_OFFSET = 0.1
LIMIT = 10.0  # In SDs: one charting error must not swamp a batch.


@dataclass(frozen=True)
class Scale:
    """How one feature is scaled: fill with the median, perhaps take ln(0.1 + x), then z-score."""

    median: float
    logarithmic: bool
    mean: float
    sd: float

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        """Laboratory values and volumes have long right tails; those get the logarithm."""
        known = values[np.isfinite(values)].astype(float)
        if not len(known) or known.min() == known.max():
            # Training says nothing about such a feature, so an SD of 0 turns it off.
            return cls(float(known[0]) if len(known) else 0.0, False, 0.0, 0.0)
        skewness = (((known - known.mean()) / known.std()) ** 3).mean()
        logarithmic = bool(known.min() >= 0 and skewness > SKEWED)
        shaped = np.log(LOG_OFFSET + known) if logarithmic else known
        return cls(float(np.median(known)), logarithmic, float(shaped.mean()), float(shaped.std()))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.sd == 0:
            return np.zeros(len(values), dtype=np.float32)
        filled = np.where(np.isfinite(values), values, self.median).astype(float)
        shaped = np.log(LOG_OFFSET + filled.clip(min=0)) if self.logarithmic else filled
        return ((shaped - self.mean) / self.sd).clip(-LIMIT, LIMIT).astype(np.float32)
