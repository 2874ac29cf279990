"""A policy is never judged on the patients that it learned from, however they are named."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sepsis import load_policy
from sepsis.policies.own_patients import SEVERAL_FOLDS, OwnPatients
from sepsis_data.simulators import load_simulator
from sepsis_data.split import fold_patients, split_patients
from sepsis_data.tables import read_table


def noise(stays, seed):
    """Deaths are random, so no policy is better than the clinicians."""
    rng, stay = np.random.default_rng(seed), np.arange(stays).repeat(3)
    table = pd.DataFrame(rng.normal(size=(len(stay), 12))).add_prefix("x")
    return table.assign(
        stay=stay,
        step=[0, 1, 2] * stays,
        action=rng.integers(0, 2, len(stay)),
        died=(rng.random(stays) < 0.3)[stay] * 1,
    )


def as_table(cohort):
    return cohort.steps.merge(cohort.stays[["stay", "died", *cohort.columns.static]])


def run_of(cohort):
    stays = cohort.stays[["stay", "patient"]]
    parts, folds = split_patients(cohort.stays), fold_patients(cohort.stays, 3)
    return OwnPatients(cohort, stays.assign(part=parts, fold=folds))


def results(folder):
    return json.loads((Path(folder) / "results.json").read_text())


@pytest.fixture(scope="module")
def memoriser(tmp_path_factory, run_tiny):
    """A run that has learned its training patients' fates by heart, beside its data."""
    folder = tmp_path_factory.mktemp("noise")
    noise(600, 0).to_csv(folder / "noise.csv", index=False)
    stages = ["encoders={sage: null, identity: {config: encoders/identity.yaml}}", "workers=1"]
    keen = "learners.bcq.model={updates_per_epoch: 500, threshold: 0, lr: 0.003, seeds: [0]}"
    run_tiny("quickstart", folder / "run", *stages, keen, data=folder / "noise.csv")
    return folder / "run", folder / "noise.csv"


def test_advice_on_a_runs_own_patients_is_not_called_better(sepsis, memoriser, capsys):
    run, data = memoriser
    sepsis("recommend", run, data, "--out", "advice.csv")
    sepsis("evaluate", data, "--policy", "advice.csv", "--unseen", "--out", "judged")
    assert "Leaving out 510 stay" in capsys.readouterr().err
    assert (results("judged")["stays"], results("judged")["learned_from"]) == (90, 510)
    assert results("judged")["policies"][0]["verdict"] != "better"


def test_renumbered_patients_are_left_out_even_if_called_unseen(sepsis, memoriser):
    run, data = memoriser
    table = pd.read_csv(data)
    table.assign(stay=599 - table["stay"]).to_csv("renumbered.csv", index=False)
    sepsis("evaluate", "renumbered.csv", "--policy", run, "--unseen", "--out", "judged")
    assert results("judged")["stays"] == 90
    assert results("judged")["clinicians"]["value"] == results(run)["clinicians"]["value"]
    advice = load_policy(run).recommend(table.assign(stay=table["stay"] + 1).drop(columns="died"))
    assert advice["split"][::3].tolist() == list(
        pd.read_parquet(run / "private/split.parquet").part
    )


def test_a_shared_runs_advice_is_not_assumed_innocent(sepsis, refusal, memoriser):
    run, data = memoriser
    shutil.copytree(run, "shared", ignore=shutil.ignore_patterns("private"))
    sepsis("recommend", "shared", data, "--out", "advice.csv")
    message = refusal("evaluate", data, "--policy", "advice.csv", "--out", "judged")
    assert "private folder" in message and "--unseen" in message


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(stay="icu-" + t["stay"].astype(str).str.zfill(4)),
        lambda t: t.assign(stay=t["stay"] + 1.0).round(2),
        lambda t: t.assign(stay=t["stay"] + 1).astype({"x0": "float32"}).drop(columns="x1"),
        lambda t: t.assign(stay=t["stay"] + 1)[t["step"] < 2],
        lambda t: t.assign(**{f"x{i}": 2 * t[f"x{i}"] + 0.1 for i in range(12)}),
    ],
    ids=["prefixed", "rounded", "fewer columns", "cut short", "same ids, other values"],
)
def test_patients_are_recognised(change):
    run = run_of(read_table(noise(200, 0)))
    found = run.find(read_table(change(noise(200, 0))))
    assert found.to_numpy().tolist() == run.split[["part", "fold"]].to_numpy().tolist()


@settings(max_examples=8, deadline=None, derandomize=True)
@given(own=st.sets(st.integers(0, 59), min_size=1), strangers=st.integers(0, 40))
def test_own_patients_are_found_among_any_strangers(own, strangers):
    table, others = noise(60, 0), noise(strangers, 1)
    mixed = pd.concat([table[table["stay"].isin(own)], others.assign(stay=others["stay"] + 60)])
    run = run_of(read_table(table))
    found = run.find(read_table(mixed.assign(stay=pd.factorize(mixed["stay"])[0])))
    assert found["part"].tolist() == [*run.split["part"][sorted(own)], *["new"] * strangers]


def test_strangers_whose_ids_coincide_are_new():
    assert set(run_of(read_table(noise(200, 0))).find(read_table(noise(200, 1)))["part"]) == {"new"}


@pytest.mark.parametrize("name", ["diabetes", "icu-sepsis"])
def test_discrete_patients_are_neither_confused_nor_missed(name):
    logs = [as_table(load_simulator(name, 0).log(1500, seed)) for seed in (0, 1)]
    run = run_of(read_table(logs[0]))
    assert set(run.find(read_table(logs[1]))["part"]) == {"new"}
    renamed = logs[0].assign(stay=logs[0]["stay"] + 10_000)
    assert run.find(read_table(renamed))["part"].tolist() == run.split["part"].tolist()
    assert "new" not in set(run.find(read_table(renamed[renamed["stay"] % 2 == 0]))["part"])
    is_test = logs[0]["stay"].isin(run.split["stay"][run.split["part"] == "test"])
    assert not run.find(read_table(renamed[is_test]))["part"].isin(["train", "validation"]).any()


def test_simulated_logs_are_the_same_patients_only_if_drawn_alike():
    log = load_simulator("diabetes").log(20, seed=0)
    run = run_of(replace(log, settings=log.settings | {"structure": 0}))
    for change, is_new in [({"noise": 1}, False), ({"structure": 1}, True), ({"seed": 1}, True)]:
        parts = run.find(replace(log, settings=run.cohort.settings | change))["part"]
        assert ((parts == "new") == is_new).all()


def test_a_patient_who_was_two_to_the_run_has_no_fold():
    table = noise(60, 0)
    run = run_of(read_table(table))
    pair = run.split.drop_duplicates("fold")["stay"][:2]
    joined = table.assign(patient=table["stay"].mask(table["stay"].isin(pair), 999))
    folds = run.find(read_table(joined))["fold"]
    assert (
        folds.tolist()
        == run.split["fold"].mask(run.split["stay"].isin(pair), SEVERAL_FOLDS).tolist()
    )
