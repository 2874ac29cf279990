import numpy as np
import pytest
from scipy import stats

from sepsis_eval.hcope import bca_bound, concentration_bound, lower_bounds, t_bound
from sepsis_eval.intervals import Bootstrap
from sepsis_eval.weights import Weighted


def test_the_concentration_bound_by_hand():
    # With no variance only the last term is left, and 95 of the 100 samples count.
    assert concentration_bound(np.ones(100)) == pytest.approx(1 - 7 * np.log(40) / (3 * 94))


def test_the_t_bound_is_scipys():
    samples = np.random.default_rng(0).gamma(2, size=30)
    expected = stats.ttest_1samp(samples, 0, alternative="greater").confidence_interval(0.9).low
    assert t_bound(samples, delta=0.1) == pytest.approx(expected)


def test_each_bound_fails_as_seldom_as_it_promises():
    logs = np.random.default_rng(0).gamma(2, 0.5, size=(200, 150))
    strict, t, bca = (
        np.array(list(map(f, logs))) for f in (concentration_bound, t_bound, bca_bound)
    )
    assert 0.5 < strict.mean() < t.mean() < bca.mean() < 1
    assert (strict > 1).mean() == 0
    assert (t > 1).mean() <= 0.05
    assert 0.01 < (bca > 1).mean() < 0.09


def test_bounds_follow_the_scale_of_returns_and_ignore_inflated_weights(make_log):
    log, behaviour = make_log([2] * 300)
    bootstrap = Bootstrap(log.patients.numpy())
    plain = lower_bounds(Weighted.of(log, behaviour), bootstrap)
    signed = lower_bounds(
        Weighted.of(log, behaviour, rewards=log.rewards), bootstrap, limits=(-1, 1)
    )
    assert signed == pytest.approx({name: 2 * bound - 1 for name, bound in plain.items()})
    assert lower_bounds(Weighted.of(log, 2 * behaviour), bootstrap) == pytest.approx(
        plain, abs=1e-3
    )
    assert max(plain.values()) < log.survived.mean()
