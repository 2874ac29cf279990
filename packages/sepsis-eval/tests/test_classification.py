from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from sepsis_data.patients import load_patients
from sepsis_eval.classification import BASELINES, Decision, baselines, curves, summarise, trial
from sepsis_eval.classification.metrics import measure, over_splits
from sepsis_eval.classification.tuning import candidates


def table_of(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    return load_patients(frame.assign(label=rng.random(n) < expit(2 * frame["a"] - 1)))


@dataclass
class Spy:
    """Its setting is the weight of a useless column. It notes the rows that it is given."""

    space = {"noise": (0.1, 100)}  # noqa: RUF012
    calls: list = field(default_factory=list)

    def scores(self, train, unseen, candidates, seed):
        self.calls.append((set(train.values["a"]), set(unseen["a"]), len(candidates)))
        return [(unseen["a"] + each["noise"] * unseen["b"]).to_numpy() for each in candidates]


def test_tuning_finds_the_best_candidate_and_never_sees_a_test_patient():
    table, spy = table_of(300), Spy()
    rows, chosen = trial(spy, table, test_share=0.3, trials=4, seed=1)
    assert chosen["noise"] == min(each["noise"] for each in candidates(spy.space, 4))
    tested, (*tuning, refit) = set(table.values["a"][rows["row"]]), spy.calls
    assert (len(tested), len(refit[0]), refit[1]) == (90, 210, tested)
    assert [n for *_, n in tuning] == [4, 4, 4]
    assert all(fit | held == refit[0] and not fit & held for fit, held, _ in tuning)


def test_a_decision_recovers_true_risks_and_the_best_threshold():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    labels = rng.random(len(scores)) < expit(3 * scores - 2)
    decision = Decision.fit(scores, labels)
    assert (decision.slope, decision.intercept) == pytest.approx((3, -2), abs=0.1)
    # For true risks, sensitivity plus specificity is highest at the prevalence.
    assert decision.threshold == pytest.approx(labels.mean(), abs=0.06)
    assert Decision.fit(-scores, labels).slope > 0


def test_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    label, risk = rng.integers(2, size=80), rng.random(80)
    flagged = risk > 0.6
    ours = measure(pd.DataFrame({"label": label, "score": risk, "risk": risk, "flagged": flagged}))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(label, flagged)
    names = ["npv", "ppv", "specificity", "sensitivity", "f1", "accuracy", "brier"]
    accuracy, brier = metrics.accuracy_score(label, flagged), metrics.brier_score_loss(label, risk)
    assert [ours[n] for n in names] == pytest.approx([*precision, *recall, f1[1], accuracy, brier])


def test_the_corrected_interval_worked_by_hand():
    estimate = over_splits(np.array([0.7, 0.8, 0.9]), test_share=0.25)
    assert estimate.high - 0.8 == pytest.approx(4.302653 * 0.1 * (1 / 3 + 1 / 3) ** 0.5)


def test_intervals_cover_the_truth_although_splits_overlap():
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        is_right = rng.random(200) < 0.7
        means = np.array([is_right[rng.permutation(200)[:60]].mean() for _ in range(10)])
        estimate = over_splits(means, 0.3)
        covered.append(estimate.low <= 0.7 <= estimate.high)
    assert 0.93 < np.mean(covered) < 0.97


def test_splits_that_agree_by_luck_do_not_hide_that_cases_are_few():
    label, score = (np.arange(1000) < 20) * 1, np.random.default_rng(0).random(1000)
    rows = pd.DataFrame({"label": label, "score": score, "risk": score, "flagged": score > 0.5})
    predictions = pd.concat(rows.assign(model="one", split=split) for split in range(2))
    auc = summarise(predictions, label, 0.3, "one")["metrics"].iloc[0]
    mann_whitney_sd = (1001 / (12 * 20 * 980)) ** 0.5
    assert auc["high"] - auc["low"] == pytest.approx(2 * 1.96 * mann_whitney_sd, rel=0.1)


def test_a_perfect_model_has_perfect_curves_and_still_an_interval():
    label = np.arange(40) % 2
    rows = pd.DataFrame({"row": range(40), "label": label, "risk": label, "flagged": label == 1})
    scores = {"right": label, "wrong": -label}
    predictions = pd.concat(
        rows.assign(model=model, score=score, split=split)
        for model, score in scores.items()
        for split in range(3)
    )
    tables = summarise(predictions, label, 0.3, "right")
    assert tables["metrics"].iloc[0]["low"] < tables["metrics"].iloc[0]["value"] == 1
    assert tables["differences"][["value", "verdict"]].to_numpy().tolist() == [[1, "better"]]
    drawn = {n: t.query("model == 'right'") for n, t in curves(predictions, np.arange(40)).items()}
    assert (drawn["roc"]["sensitivity"] == 1).all()
    assert (drawn["precision_recall"]["precision"] == 1).all()
    assert drawn["calibration"]["observed"].tolist() == [0, 1]
    assert curves(predictions, np.arange(40) // 4)["calibration"].empty


@pytest.mark.parametrize(("name", "exact"), [*((n, 4000) for n in BASELINES), ("svm", 10)])
def test_each_baseline_learns(name, exact, monkeypatch):
    monkeypatch.setattr(baselines, "EXACT_SVM", exact)
    monkeypatch.setattr(baselines, "LANDMARKS", 50)
    baseline, test = BASELINES[name], table_of(300, seed=1)
    (scores,) = baseline.scores(table_of(300), test.values, candidates(baseline.space, 1), 0)
    truth = metrics.roc_auc_score(test.labels, test.values["a"])
    assert metrics.roc_auc_score(test.labels, scores) > truth - 0.06
