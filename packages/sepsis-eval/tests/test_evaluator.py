import json
from dataclasses import replace

import pytest
import torch

from sepsis_data.base.errors import InputError
from sepsis_data.trajectories import UNKNOWN, Trajectories
from sepsis_eval import CrossFitted, Evaluator
from sepsis_eval.study.worlds import World

WORLD = World("diabetes")


@pytest.fixture(scope="module")
def evaluator():
    return Evaluator.fit(WORLD.log(3000, seed=1)[0])


@pytest.fixture(scope="module")
def judged():
    """A log, and policies for it with their true values."""
    truth, (log, hidden) = WORLD.truth, WORLD.log(1500, seed=2)
    best, worst = truth.extreme_policy(), truth.extreme_policy(best=False)
    tables = {
        "good": (best + truth.clinicians) / 2,
        "usual": truth.clinicians,
        "bad": (worst + truth.clinicians) / 2,
    }
    policies = {name: torch.tensor(table[hidden]) for name, table in tables.items()}
    return log, policies, [truth.solve(table) for table in tables.values()]


@pytest.fixture(scope="module")
def results(evaluator, judged):
    return evaluator.judge(*judged[:2])


def uniform(log):
    return torch.full((len(log.actions), log.n_actions), 1 / log.n_actions)


def test_verdicts_and_intervals_hold_the_truth(results, judged):
    assert [row["name"] for row in results["policies"]] == ["good", "usual", "bad"]
    assert [row["verdict"] for row in results["policies"]] == ["better", "undecided", "worse"]
    for row, truth in zip(results["policies"], judged[2], strict=True):
        assert row["low"] < truth < row["high"]
        assert row["value"] == pytest.approx(truth, abs=0.06)
        assert (row["diagnostics"]["e_value"] > 1) == (row["verdict"] != "undecided")
    verdicts = {row["name"]: row["verdict"] for row in results["baselines"]}
    assert verdicts["random"] == "worse"
    assert verdicts["likeliest"] == "better"
    assert results["self_check"]["passed"]
    assert (results["working_model"]["name"], results["behaviour"]["cross_fitted"]) == (
        "counts",
        False,
    )


def test_the_steadier_estimators_recover_the_clinicians(results):
    estimates = results["policies"][1]["estimates"]
    assert list(estimates) == ["is", "pdis", "wis", "pdwis", "dr", "wdr", "fqe", "orthogonal"]
    for name in ("wis", "dr", "wdr", "fqe", "orthogonal"):
        assert estimates[name]["value"] == pytest.approx(results["clinicians"]["value"], abs=0.05)
    bounds = results["policies"][1]["diagnostics"]["lower_bounds"]
    assert 0.3 < bounds["concentration"] < bounds["bca"] < results["clinicians"]["value"]


def test_results_are_plain_json(results):
    assert json.loads(json.dumps(results, allow_nan=False)) == results


def test_the_quick_estimate_is_the_headline_whatever_else_is_judged(evaluator, judged, results):
    [quick], row = evaluator.estimate(judged[0], [judged[1]["bad"]]), results["policies"][2]
    assert (quick.value, quick.low, quick.high) == (row["value"], row["low"], row["high"])


def test_only_intervals_that_cover_are_shown(results):
    good, usual, bad = (row["estimates"] for row in results["policies"])
    shown = {name for name, estimate in usual.items() if estimate["low"] is not None}
    assert shown == {"dr", "wdr", "orthogonal"}
    assert results["policies"][2]["ess"] < 100
    assert bad["wdr"]["low"] is good["fqe"]["low"] is None


def test_contrasts_and_simultaneous_intervals_follow_from_the_differences(results, judged):
    rows = dict(zip(judged[1], results["policies"], strict=True))
    truths = dict(zip(judged[1], judged[2], strict=True))
    pairs = [(row["first"], row["second"]) for row in results["contrasts"]]
    assert pairs == [("good", "usual"), ("good", "bad"), ("usual", "bad")]
    for (first, second), row in zip(pairs, results["contrasts"], strict=True):
        assert row["value"] == pytest.approx(rows[first]["value"] - rows[second]["value"])
        assert row["low"] < truths[first] - truths[second] < row["high"]
    alone, jointly = rows["good"]["difference"], rows["good"]["simultaneous"]
    assert alone["value"] == pytest.approx(rows["good"]["value"] - results["clinicians"]["value"])
    growth = [
        (jointly[end] - alone["value"]) / (alone[end] - alone["value"]) for end in ("low", "high")
    ]
    assert min(growth) == pytest.approx(2.394 / 1.960, abs=1e-3)
    assert max(growth) < (2.394 / 1.960) ** 2  # A score interval's longer side grows by up to z^2.


def test_the_judged_stays_can_do_alone_and_a_seed_repeats(judged):
    log, policies, truths = judged
    stays = torch.arange(600)
    few, table = log.select(stays), policies["good"][log.rows(stays)]
    [first], [again] = (Evaluator.fit(None, seed=3).estimate(few, [table]) for _ in range(2))
    assert first == again
    assert first.low < truths[0] < first.high


def test_another_population_is_judged_by_models_of_its_own(evaluator, judged):
    log, policies, _ = judged
    frail = replace(log, survived=log.survived * (torch.arange(len(log)) % 2))
    found = evaluator.judge(frail, {"usual": policies["usual"]}, fqe=False)
    [row] = found["policies"]
    assert found["behaviour"]["cross_fitted"]
    assert row["value"] == pytest.approx(found["clinicians"]["value"], abs=0.03)
    assert row["verdict"] == "undecided"


def test_baselines_know_neither_the_future_nor_the_action(evaluator, judged):
    log = judged[0].select(torch.arange(50))
    later = log.step >= 3
    changed = replace(
        log,
        observations=log.observations + 3 * (log.step > 3)[:, None],
        actions=log.actions.masked_fill(later, UNKNOWN),
    )
    early = log.step <= 3
    for name, table in evaluator.baselines(log).items():
        assert torch.equal(table[early], evaluator.baselines(changed)[name][early])


def test_an_action_that_nobody_took_is_never_called_better(make_log):
    log = replace(make_log([4] * 400, n_actions=2)[0], n_actions=3, propensities=None)
    never = log.one_hot(torch.full_like(log.actions, 2))
    [row] = Evaluator.fit().judge(log, {"never": never}, fqe=False)["policies"]
    assert (row["verdict"], row["ess"]) == ("undecided", 0)
    assert row["high"] - row["low"] > 0.3
    assert row["estimates"]["wis"] == {"value": None, "low": None, "high": None}
    assert any("100% of the policy's departures" in reason for reason in row["reasons"])


@pytest.mark.parametrize(
    ("lengths", "n_actions", "unknown", "with_other"),
    [
        ([1], 2, 0, False),
        ([1] * 5, 2, 0, True),
        ([3, 1, 4, 1, 5, 9, 2, 6, 5], 25, 3, False),
        ([500, 2], 1000, 5, True),
    ],
)
def test_tiny_logs_of_survivors_are_undecided(make_log, lengths, n_actions, unknown, with_other):
    log = make_log(lengths, n_actions)[0]
    log = replace(log, survived=torch.ones(len(log)), propensities=None)
    if unknown:
        log.actions[::unknown] = UNKNOWN
    evaluator = Evaluator.fit(make_log(lengths, n_actions, seed=1)[0] if with_other else None)
    found = evaluator.judge(log, {"any": uniform(log)})
    json.dumps(found, allow_nan=False)
    for row in found["policies"] + found["baselines"]:
        assert row["verdict"] == "undecided"
        assert "A verdict needs" in row["reasons"][0]
        for each in (found["clinicians"], row):
            assert 0 <= each["low"] <= each["value"] <= each["high"] <= 1
            assert each["high"] - each["low"] > 0.1
    propensities = evaluator.propensities(log)
    assert (propensities > 0).all()
    assert (propensities[log.actions == UNKNOWN] == 1).all()


def test_unknown_actions_lose_no_stay(evaluator, judged):
    log, policies, truths = judged
    unknown = log.is_last | (log.stay % 10 == 0)
    gappy = replace(log, actions=log.actions.masked_fill(unknown, UNKNOWN))
    [usual] = evaluator.estimate(gappy, [policies["usual"]])
    assert usual.value == pytest.approx(truths[1], abs=0.03)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p[:-1], "a row of probabilities for each"),
        (lambda p: p[:, :-1], "has 7 actions, but the data has 8"),
        (lambda p: p.index_fill(0, torch.tensor(4), torch.nan), "missing .* row 5 "),
        (lambda p: p.index_fill(0, torch.tensor([2, 7]), 0.2), "do not sum to 1 in 2 row.* row 3 "),
        (lambda p: p + torch.tensor([-0.5, 0.5, 0, 0, 0, 0, 0, 0]), "negative"),
    ],
)
def test_bad_probabilities_are_named(evaluator, judged, spoil, message):
    with pytest.raises(InputError, match=f"Policy 'mine' .*{message}"):
        evaluator.judge(judged[0], {"mine": spoil(uniform(judged[0]))})


@pytest.mark.parametrize(
    ("features", "actions", "message"),
    [
        (torch.zeros(2, 3), [0, 1], "3 features by step.* fitted on 7"),
        (torch.full((2, 7), torch.nan), [0, 1], "missing or infinite"),
        (torch.zeros(2, 7), [UNKNOWN] * 2, "recorded action"),
        (torch.zeros(2, 7), [0, 8], "outside 0 to 7"),
        (torch.zeros(2, 0), [0, 1], "no features"),
    ],
)
def test_bad_logs_are_named(evaluator, features, actions, message):
    log = Trajectories.of(features, torch.tensor(actions), torch.tensor([2]), 8)
    with pytest.raises(InputError, match=message):
        evaluator.estimate(log, [uniform(log)])


def test_bad_folds_and_names_are_named(evaluator, judged):
    log = replace(judged[0], patients=judged[0].patients // 2)
    for folds, message in (
        (torch.zeros(3), "a fold for each"),
        (torch.arange(1500) % 2, "several"),
    ):
        with pytest.raises(InputError, match=message):
            evaluator.estimate(log, [CrossFitted(uniform(log), folds, uniform(log))])
    with pytest.raises(InputError, match="features has 1 names"):
        evaluator.judge(judged[0], {"any": uniform(log)}, features=["pulse"])
