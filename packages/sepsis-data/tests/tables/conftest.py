import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def plain():
    """Three stays: of three steps, of one, and of two with a gap between them."""
    return pd.DataFrame(
        {
            "stay": [7, 7, 7, 8, 9, 9],
            "step": [0, 1, 2, 5, 1, 4],
            "action": [0, 3, 1, 2, 0, 1],
            "died": [0, 0, 0, 1, 0, 0],
            "HR": [80.5, 91.25, np.nan, 120.0, 70.0, 75.0],
            "age": [61, 61, 61, 80, 45, 45],
            "sex": ["male", "male", "male", "female", "female", "female"],
        }
    )


@pytest.fixture
def many():
    """200 stays of 2 to 6 steps, with features that say nothing of the future."""
    rng = np.random.default_rng(0)
    stay = np.arange(200).repeat(rng.integers(2, 7, 200))
    frame = pd.DataFrame({"stay": stay, "action": rng.integers(0, 25, len(stay))})
    return frame.assign(
        step=frame.groupby("stay").cumcount(),
        died=(rng.random(200) < 0.3).astype(int)[stay],
        age=rng.integers(18, 90, 200)[stay],
        heart_rate=rng.normal(90, 15, len(stay)).round(1),
    )


@pytest.fixture
def patients():
    """A row for each of 300 patients, without ids, treated at random."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.normal(60, 15, 300),
            "site": rng.integers(0, 12, 300),
            "action": rng.integers(0, 2, 300),
            "died": (rng.random(300) < 0.3).astype(int),
        }
    )


@pytest.fixture
def assert_same():
    def check(cohort, expected):
        pd.testing.assert_frame_equal(cohort.stays, expected.stays)
        pd.testing.assert_frame_equal(cohort.steps, expected.steps)
        assert cohort.columns == expected.columns

    return check
