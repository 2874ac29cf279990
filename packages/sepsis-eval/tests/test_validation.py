import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from sepsis_data.base.privacy import twofold
from sepsis_eval.classification.validation import Validation


def sample(n, seed, slope=0.7, intercept=0.3):
    rng = np.random.default_rng(seed)
    risks = expit(rng.normal(-1, 1.2, n)).round(2).clip(0.01, 0.99)
    labels = (rng.random(n) < expit(slope * logit(risks) + intercept)) * 1
    return Validation(risks, labels, np.arange(n), 0.3)


def whole_curve(found):
    return twofold(found.decision_curve).whole


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(60, 400), st.floats(-1, 2), st.floats(-1, 2))
def test_the_measures_are_scikit_learns(n, slope, intercept):
    found = sample(n, n, slope, intercept)
    measures, logits = found.measures(), logit(found.risks)
    fitted = LogisticRegression(C=np.inf, tol=1e-10).fit(logits[:, None], found.labels)
    assert measures["auc"].value == pytest.approx(roc_auc_score(found.labels, found.risks))
    assert measures["brier"].value == pytest.approx(brier_score_loss(found.labels, found.risks))
    assert measures["calibration_slope"].value == pytest.approx(fitted.coef_[0, 0], abs=1e-3)
    shifted = expit(logits + measures["calibration_intercept"].value)
    assert shifted.sum() == pytest.approx(found.labels.sum(), abs=1e-2)


def test_a_case_worked_by_hand():
    # Of 60 stays at a risk of 0.2, 12 are cases. Of 40 at 0.5, 32 are.
    risks, labels = np.repeat([0.2, 0.5], [60, 40]), np.repeat([1, 0, 1, 0], [12, 48, 32, 8])
    found = Validation(risks, labels, np.arange(100), 0.3)
    measures, curve = twofold(found.measures).whole, whole_curve(found).set_index("threshold")
    expected = {"sensitivity": 32 / 44, "specificity": 48 / 56, "ppv": 0.8, "npv": 0.8}
    expected |= {"calibration_slope": 2, "observed_over_expected": 44 / 32}
    assert {name: measures[name].value for name in expected} == pytest.approx(expected, 1e-4)
    # The slope is a log odds ratio over ln 4, so its error is Woolf's.
    half = 1.96 * np.sqrt(1 / 12 + 1 / 48 + 1 / 32 + 1 / 8) / np.log(4)
    assert measures["calibration_slope"].high == pytest.approx(2 + half, 1e-3)
    assert curve.loc[0.25, "value"] == pytest.approx(0.32 - 0.08 / 3)
    assert curve.loc[0.25, "treat_all"] == pytest.approx(0.44 - 0.56 / 3)
    assert curve.loc[0.1, "value"] == pytest.approx(curve.loc[0.1, "treat_all"])
    assert curve.index.max() == 0.5


def test_a_patients_repeated_stays_narrow_no_interval():
    once = sample(200, 0)
    thrice = Validation(
        *(np.tile(each, 3) for each in (once.risks, once.labels, once.patients)), 0.3
    )
    for ours, theirs in zip(once.measures().values(), thrice.measures().values(), strict=True):
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=1e-4)


def test_risks_that_separate_the_classes_have_no_slope_and_still_some_doubt():
    labels = np.repeat([0, 1], 15)
    measures = Validation(0.2 + 0.6 * labels, labels, np.arange(30), 0.5).measures()
    assert np.isnan(measures["calibration_slope"].value)
    assert measures["auc"].low < measures["auc"].value == 1


def calibration(found):
    return found.curves()["calibration"]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(150, 900), st.floats(0.5, 2), st.floats(-1, 1))
def test_no_count_of_a_few_cases_or_others_can_be_worked_out(n, slope, intercept):
    found = sample(n, n, slope, intercept)
    ordered = np.sort(found.risks)
    thresholds = [*found.decision_curve().get("threshold", [])]
    thresholds += [found.threshold] * int(np.isfinite(found.measures()["ppv"].value))
    below = [0, *np.searchsorted(ordered, thresholds), n]
    start = 0
    for mean in calibration(found)["predicted"]:  # A group ends where the running mean is its own.
        running = ordered[start:].cumsum() / np.arange(1, n - start + 1)
        below.append(start := start + 1 + np.flatnonzero(np.abs(running - mean) < 1e-9)[-1])
    groups = np.split(found.labels[found.risks.argsort()], np.unique(below)[1:-1])
    counts = np.array([np.bincount(each, minlength=2) for each in groups])
    assert len(groups) > 1
    assert counts[counts > 0].min() >= 11


def test_the_datas_owner_sees_what_is_withheld():
    risks, labels = np.repeat([0.2, 0.5], [60, 60]), np.repeat([1, 0, 1, 0], [3, 57, 40, 20])
    found = Validation(risks, labels, np.arange(120), 0.3)
    seen = twofold(lambda: (found.measures()["npv"].value, calibration(found)["observed"].tolist()))
    assert seen.whole == (0.95, pytest.approx([3 / 60, 40 / 60]))
    assert np.isnan(seen.shared[0])
    assert seen.shared[1] == pytest.approx([43 / 120])
    roc = twofold(lambda: found.curves()["roc"].set_index("false_positives")["sensitivity"])
    assert (roc.shared[0.26], roc.whole[0.26]) == pytest.approx((0.26, 40 / 43), abs=1e-3)


def test_a_few_stays_of_one_class_do_not_show_a_net_benefit():
    # No case among 30 fits a risk of 11% (Wilson), and 15 cases of 15 fit one of 80%.
    risks = np.repeat([0.005, 0.5, 0.95], [30, 100, 15])
    labels = np.repeat([0, 0, 1, 1], [30, 50, 50, 15])
    curve = Validation(risks, labels, np.arange(145), 0.3).decision_curve().set_index("threshold")
    assert curve.loc[0.11, "lead_low"] < 0 < curve.loc[0.12, "lead_low"]
    assert curve.loc[0.79, "low"] > 0 > curve.loc[0.8, "low"]


@pytest.mark.slow
def test_a_useless_model_is_seldom_shown_to_help_at_any_threshold():
    def is_shown_to_help(rng):
        risks, labels = expit(rng.normal(logit(0.06), 1, 300)), (rng.random(300) < 0.06) * 1
        curve = whole_curve(Validation(risks, labels, np.arange(300), 0.06))
        return ((curve["low"] > 0) & (curve["lead_low"] > 0)).any()

    assert np.mean([is_shown_to_help(np.random.default_rng(n)) for n in range(200)]) <= 0.05


@pytest.mark.slow
def test_intervals_cover():
    def estimates(found):
        return twofold(found.measures).whole | {
            "net benefit": found._net_benefit(found.risks >= 0.3, 0.3)
        }

    truth, found = estimates(sample(500_000, 0)), [estimates(sample(300, n)) for n in range(1, 601)]
    for name, true in truth.items():
        covered = np.mean([each[name].low <= true.value <= each[name].high for each in found])
        print(name, covered)
        assert 0.92 < covered < 0.98
