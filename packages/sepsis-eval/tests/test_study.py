import pandas as pd
import pytest

from sepsis_data.errors import InputError
from sepsis_eval.study import WORLDS, Study, run, summarise


def test_a_tiny_study_judges_every_policy_by_every_estimator():
    [unit] = Study(["diabetes, blended"], logs=2, sampling_logs=1, fqe_logs=1, scale=0.02).units()
    tables = summarise([run(unit)])
    logs = tables["estimators"].set_index("estimator")["logs"].to_dict()
    assert logs == dict.fromkeys(["is", "pdis", "wis", "pdwis", "dr", "wdr", "fqe"], 1) | {
        "model-based": 2
    }
    truths = tables["policies"].set_index("policy")["true_value"]
    assert (len(truths), truths.idxmin(), truths.idxmax()) == (12, "worst", "optimal")


def test_the_summary_by_hand():
    trials = pd.DataFrame(
        {
            "policy": ["worst", "optimal"] * 2,
            "log": [0, 0, 1, 1],
            "true_value": [0.5, 0.9] * 2,
            "value": [0.5, 0.9, 0.9, 0.6],
            "verdict": ["worse", "better", "better", "undecided"],
            "joint_verdict": ["worse", "better", "better", "undecided"],
            "ess": [0, 50] * 2,
        }
    ).assign(world="w", fit=0, estimator="model-based", true_clinicians=0.7, stays=100, e_value=1)
    trials = trials.assign(low=trials["value"] - 0.1, high=trials["value"] + 0.1)
    [row] = (
        summarise([trials])["estimators"].drop(columns=["world", "estimator"]).to_dict("records")
    )
    assert row == pytest.approx(
        {
            "fits": 1,
            "logs": 2,
            "bias": 0.025,
            "rmse": 0.25,
            "coverage": 0.5,
            "width": 0.2,
            "false_verdicts": 0.25,
            "supported_rmse": 0.045**0.5,
            "rank_correlation": 0,
            "optimum_better": 0.5,
        }
    )


def test_units_have_names_of_their_own():
    assert len({unit.name for unit in Study(list(WORLDS), fits=2).units()}) == 2 * len(WORLDS)


@pytest.mark.parametrize("setting", [{"worlds": ["mars"]}, {"logs": 0}, {"fqe_logs": -1}])
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Study(**setting)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "rmse"),
    [
        ("icu-sepsis", 0.025),
        ("diabetes", 0.06),
        ("icu-sepsis, harsh", 1),
        ("diabetes, 50 stays", 1),
    ],
)
def test_the_headline_is_accurate_and_honest(world, rmse):
    study = Study([world], fits=2, logs=5, sampling_logs=0, fqe_logs=0)
    [row] = summarise(map(run, study.units()))["estimators"].itertuples()
    assert row.rmse <= rmse
    assert row.coverage >= 0.9
    assert row.false_verdicts <= 0.05
