import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sepsis import load_policy
from sepsis_data.errors import InputError


@pytest.fixture(scope="module")
def policy(ward_run):
    return load_policy(ward_run)


@pytest.fixture
def table(ward):
    return pd.read_csv(ward).drop(columns="died")


def test_the_command_and_python_agree_without_the_private_folder(sepsis, ward_run, policy, table):
    shutil.copytree(ward_run, "shared", ignore=shutil.ignore_patterns("private"))
    table.to_csv("new.csv", index=False)
    sepsis("recommend", "shared", "new.csv", "--out", "advice.parquet")
    advice = policy.recommend(table)
    pd.testing.assert_frame_equal(pd.read_parquet("advice.parquet"), advice.assign(split="unknown"))
    assert list(advice)[:28] == ["stay", "step", *(f"p_{a}" for a in range(25)), "action"]
    assert (
        advice[["stay", "step"]].to_numpy().tolist() == table[["stay", "step"]].to_numpy().tolist()
    )
    assert (advice["action"] == 5 * advice["fluid_level"] + advice["vasopressor_level"]).all()
    assert ((advice["fluid"] == 0) == (advice["fluid_range"] == "none")).all()


def test_advice_needs_only_the_past(policy, table):
    whole, so_far = policy.recommend(table), table[table["step"] <= 2].astype({"fluid": float})
    so_far.loc[~so_far["stay"].duplicated(keep="last"), ["fluid", "vasopressor"]] = np.nan
    assert whole["action"].nunique() > 1
    assert policy.recommend(so_far).equals(whole[whole["step"] <= 2].reset_index(drop=True))
    assert policy.recommend(table[:1].drop(columns=["fluid", "vasopressor"])).equals(whole[:1])


def test_row_order_column_order_and_extra_columns_change_nothing(policy, table):
    messy = table.sample(frac=1, random_state=0).iloc[:, ::-1].assign(bed="3a")
    assert policy.recommend(messy).equals(policy.recommend(table))


@pytest.mark.parametrize("missing", [["map"], ["fluid", "vasopressor"], ["vasopressor"]])
def test_a_missing_column_is_named(policy, table, missing):
    with pytest.raises(InputError, match=missing[0]):
        policy.recommend(table.drop(columns=missing))


def test_only_earlier_advice_is_overwritten_and_ids_stay_text(sepsis, refusal, ward, ward_run):
    for _ in range(2):
        sepsis("recommend", ward_run, ward, "--out", "advice.csv")
    assert pd.read_csv("advice.csv")["stay"][0] == "'=stay-7000"
    assert "already exists" in refusal("recommend", ward_run, ward, "--out", ward)


@pytest.mark.parametrize(("rows", "factor"), [(slice(None), 1 / 7.5), (slice(1), 133)])
def test_a_column_in_other_units_is_named(policy, table, rows, factor):
    with pytest.raises(InputError, match=r"Column map .* other units"):
        policy.recommend(table.assign(map=table["map"] * factor)[rows])


def test_a_patient_unlike_the_training_data_is_flagged(policy, table):
    usual = policy.recommend(table)
    odd = policy.recommend(table.assign(map=table["map"].mask(table.index == 3, 250)))
    assert usual["unfamiliar"].mean() < 0.1
    assert (odd["unfamiliar"] > usual["unfamiliar"]).tolist() == (table.index == 3).tolist()


def test_the_clinicians_action_is_what_they_would_do(run_tiny, table):
    table = table.drop(columns=["fluid", "vasopressor"]).assign(died=0)
    table.assign(action=2 * (table["map"] < 75)).to_csv("habit.csv", index=False)
    run_tiny("quickstart", Path("run"), "workers=1", data="habit.csv")
    usual = load_policy("run").recommend(table)["clinicians_action"]
    assert set(usual[table["map"] < 68]) == {2}
    assert set(usual[table["map"] > 82]) == {0}


def test_one_stay_is_drawn(sepsis, refusal, ward_run):
    sepsis("plot", ward_run, "=stay-7000", "--out", "course.svg")
    assert all(word in Path("course.svg").read_text() for word in ("stay-7000", "Advised", "map"))
    assert "no stay nobody" in refusal("plot", ward_run, "nobody", "--out", "other.png")
    assert "new" in refusal("plot", ward_run, "=stay-7000", "--out", "course.svg")
