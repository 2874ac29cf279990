"""The recipe triplet-gcn, `sepsis risk`, and Triplet-GCN under `sepsis fit`."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from sepsis import load_risk_model
from sepsis.settings.recipe import load_recipe
from sepsis.studies.risk import own_patients
from sepsis.studies.risk.contender import GraphContender
from sepsis_data.patients import PatientOptions, load_others, load_patients
from sepsis_data.patients.coding import Coding

HOSTILE = "<script>$x^$</script>"
SMALL = ["splits=2", "trials=1", "updates=40", "baselines=[logistic-regression]"]
SMALL += ["baseline_bands=false"]


def hospital(n, seed):
    """Risk rises with lactate, on one ward, and at both ends of temperature."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "patient": [f"=person-{each + 7000}" for each in range(n)],
            "lactate": rng.normal(3, 1, n).round(5),
            "temperature": rng.normal(37, 1, n).round(2),
            "ward": rng.choice(["north", "south", "east"], n),
            HOSTILE: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n).round(3)),
        }
    )
    fever, east = (frame["temperature"] - 37).abs(), frame["ward"] == "east"
    truth = expit(frame["lactate"] + 3 * fever + east - 6.5)
    return frame.assign(sepsis=(rng.random(n) < truth) * 1), truth


@pytest.fixture(scope="module")
def finished(sepsis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("triplet")
    hospital(400, 0)[0].to_csv(folder / "table.csv", index=False)
    command = ["run", "triplet-gcn", "--data", folder / "table.csv", "--set", *SMALL]
    sepsis(*command, "--out", folder / "run")
    return folder / "run", command


def test_it_finds_what_a_linear_model_cannot(finished):
    ours, linear = json.loads((finished[0] / "results.json").read_text())["models"]
    assert ours["auc"]["value"] > linear["auc"]["value"] + 0.05
    new, truth = hospital(2000, 1)
    risks = load_risk_model(finished[0]).predict(new.drop(columns="sepsis"))["risk"]
    assert roc_auc_score(new["sepsis"], risks) > roc_auc_score(new["sepsis"], truth) - 0.04
    assert (risks - truth).abs().mean() < 0.1


def test_a_shared_run_holds_no_patient_and_scores_each_new_one_alone(finished, sepsis, capsys):
    shutil.copytree(finished[0], "shared", ignore=shutil.ignore_patterns("private"))
    for path in filter(Path.is_file, Path("shared").rglob("*")):
        assert b"person-" not in path.read_bytes()
    assert "<script>" not in Path("shared/report.html").read_text()
    weights = torch.load("shared/model/weights.ckpt", weights_only=True)["state_dict"]
    assert all(400 not in each.shape for each in weights.values())

    new = hospital(30, 2)[0].drop(columns="sepsis")
    new.loc[0, "ward"] = "west"
    new.melt("patient").dropna().to_csv("new.csv", index=False)
    sepsis("risk", "shared", "new.csv", "--out", "risks.csv")
    assert "'west' in column 'ward'" in capsys.readouterr().err
    written, model = pd.read_csv("risks.csv"), load_risk_model("shared")
    assert written["patient"].tolist() == ("'" + new["patient"]).tolist()
    alone = pd.concat(model.predict(new.iloc[[row]]) for row in range(5))
    np.testing.assert_allclose(alone["risk"], written["risk"].head(), atol=1e-6)
    assert (written["flagged"] == (written["risk"] >= model.decision.threshold)).all()


def test_risks_are_refused_for_other_units(finished, sepsis, refusal):
    new = hospital(30, 2)[0]
    new.assign(temperature=new["temperature"] * 1.8 + 32).to_csv("new.csv", index=False)
    assert "likely °F" in refusal("risk", finished[0], "new.csv", "--out", "risks.csv")
    sepsis("risk", finished[0], "new.csv", "--out", "risks.csv", "--same_units", "[temperature]")


def test_a_validation_leaves_out_the_models_own_patients_under_any_id(finished, sepsis):
    own, new = hospital(400, 0)[0], hospital(500, 1)[0]  # The new ids coincide with the run's.
    renamed = own.head(100).assign(patient=[f"other-{each}" for each in range(100)])
    pd.concat([new, renamed]).rename(columns={"sepsis": "shock"}).to_csv("new.csv", index=False)
    sepsis(
        "risk", finished[0], "new.csv", "--out", "risks.csv", "--report", "v", "--label", "shock"
    )
    results, risks = json.loads(Path("v/results.json").read_text()), pd.read_csv("risks.csv")
    assert results["auc"]["value"] == pytest.approx(
        roc_auc_score(new["sepsis"], risks["risk"][:500])
    )
    assert (len(risks), list(results["data"]["excluded"].values())) == (600, [100])
    methods = Path("v/study/methods.md").read_text()
    assert 'cases of the outcome "shock"' in methods
    assert "learned to predict “sepsis”" in methods
    for folder in (Path("v"), finished[0]):
        study = folder / "study"
        assert "TRIPOD+AI" in (study / "methods.md").read_text()
        named = re.findall(r"(?:tables|figures)/[\w-]+\.\w+", (study / "checklist.md").read_text())
        assert named
        assert all((study / name).exists() for name in named)
        assert "<script>" not in (folder / "report.html").read_text()
    assert not any(b"person-" in p.read_bytes() for p in Path("v").rglob("*") if p.is_file())


def test_a_shared_validation_skips_thresholds_and_finds_the_same(finished):
    whole = load_risk_model(finished[0]).validate(hospital(200, 1)[0], "v").content
    shared = json.loads(Path("v/results.json").read_text())
    kept = {row["threshold"] for row in shared["decision_curve"]}
    leads = {row["threshold"] for row in whole["decision_curve"] if row["lead_low"] > 0}
    assert shared["useful_thresholds"] == whole["useful_thresholds"]
    assert leads >= set(shared["useful_thresholds"]) > kept & set(shared["useful_thresholds"])


def test_a_validation_needs_other_patients_with_labels(finished, refusal):
    run, table = finished[0], finished[0].parent / "table.csv"
    shutil.copytree(run, "shared", ignore=shutil.ignore_patterns("private"))
    hospital(100, 1)[0].drop(columns="sepsis").to_csv("bare.csv", index=False)
    to = ["--out", "risks.csv", "--report"]
    assert "learned from all these patients" in refusal("risk", run, table, *to, "v")
    assert "learned from all these patients" in refusal("risk", "shared", table, *to, "v")
    assert "no column 'sepsis'" in refusal("risk", run, "bare.csv", *to, "v")
    assert "left as it is" in refusal("risk", run, table, *to, "shared")
    assert not any(map(Path.exists, (Path("v"), Path("risks.csv"))))
    assert "may be among these" in str(load_risk_model("shared").validate(hospital(100, 1)[0]))


def test_controls_for_a_validation_are_drawn_among_the_other_patients_alone():
    rng, stay = np.random.default_rng(0), np.arange(300).repeat(14)
    onset = np.where(np.arange(300) % 6, 99, rng.integers(8, 13, 300))[stay]
    rows = pd.DataFrame({"patient": stay, "hours": np.tile(np.arange(14), 300)})
    rows = rows.assign(label=(rows["hours"] >= onset) * 1)
    rows[["pulse", "pressure", "urine"]] = rng.normal(80, 10, (len(stay), 3)).round(2)
    own = load_patients(rows[rows["patient"] < 150])
    own_patients.store(Path("run"), own)
    is_known, rows["patient"] = partial(own_patients.learned_from, Path("run")), stay + 1000
    others, shuffled = (
        load_others(each, PatientOptions(), own.schema, is_known)
        for each in (rows, rows.sample(frac=1, random_state=0))
    )
    assert set(others.ids.astype(int) - 1000).isdisjoint(own.ids.astype(int))
    assert np.bincount(others.labels).tolist() == [50, 25]
    pd.testing.assert_frame_equal(others.values, shuffled.values)


def test_strangers_with_the_same_few_categories_are_not_taken_for_the_models_own():
    def table(seed):
        flags = np.random.default_rng(seed).integers(2, size=(500, 10))
        frame = pd.DataFrame(flags, columns=[*"abcdefghi", "label"])
        return load_patients(
            frame.assign(patient=np.arange(500)), PatientOptions(patient="patient")
        )

    own_patients.store(Path("run"), table(0))
    assert own_patients.learned_from(Path("run"), table(0).identities.head(200)).all()
    assert not own_patients.learned_from(Path("run"), table(1).identities).any()


def test_a_rerun_resumes_to_the_same_result(finished, sepsis):
    run, command = finished
    shutil.copytree(run, "again", ignore=shutil.ignore_patterns("1.parquet", "model", "results.*"))
    kept = Path("again/private/splits/0.parquet").stat().st_mtime_ns
    sepsis(*command, "--out", "again")
    assert Path("again/results.json").read_text() == (run / "results.json").read_text()
    assert Path("again/private/splits/0.parquet").stat().st_mtime_ns == kept


def test_refusals_lose_nothing(finished, refusal):
    run, command = finished
    table = run.parent / "table.csv"
    assert "left as it is" in refusal("risk", run, table, "--out", table)
    assert "no finished run" in refusal("risk", ".", table, "--out", "risks.csv")
    assert "other settings (seed)" in refusal(*command, "seed=1", "--out", run)
    for setting, named in {
        "model.widht=3": "widht",
        "model.lr=-1": "lr",
        "splits=1": "splits",
        "baselines=[tree]": "'tree'",
        "table.label=ward": "'ward'",
        "trainer.precision=7": "trainer",
    }.items():
        assert named in refusal(*command, setting, "--out", "new")
    assert not Path("new").exists()


@pytest.mark.parametrize("transductive", [False, True])
def test_only_the_transductive_form_depends_on_the_other_test_patients(transductive):
    train, test = (load_patients(hospital(80, seed)[0]) for seed in (0, 1))
    network = GraphContender({"transductive": transductive}, False, 10, {})
    (few,), (many,) = (network.scores(train, test.values.head(n), [{}], 0) for n in (5, 80))
    assert np.allclose(few, many[:5], atol=1e-6) != transductive


def test_the_default_has_the_papers_model_and_gives_the_baselines_the_graphs_inputs():
    contenders = load_recipe("triplet-gcn", ["model.alpha=1", "model.members=3"]).contenders
    table, seen = load_patients(hospital(200, 0)[0]), []
    papers = contenders["paper-gcn"].build(3, 1, 3, {})
    assert (papers.transductive, len(papers.network.z)) == (True, 1)
    assert np.isfinite(contenders["paper-gcn"].scores(table, table.values, [{}], 0)).all()
    spy = replace(contenders["knn"], build=lambda inputs, seed: seen.append(inputs) or GaussianNB())
    spy.scores(table, table.values, [{}], 0)
    coding = Coding.fit(table.values)
    assert coding.bands
    np.testing.assert_array_equal(seen[0], coding(table.values).values)


def test_the_default_runs_on_its_simulated_table(sepsis):
    settings = ["splits=2", "trials=1", "updates=1", "table.patients=200", "baselines=[]"]
    sepsis("run", "triplet-gcn", "--out", "run", "--set", *settings, "model.lr=1e-2")
    results = json.loads(Path("run/results.json").read_text())
    assert (results["data"]["label"], results["data"]["stays"]) == ("vasopressor", 200)
    assert list(results["models"][0]["settings"][0]) == ["feature_dropout"]


def fit_arguments(folder, *more):
    hospital(101, 0)[0].to_csv("table.csv", index=False)
    data = ["--config", "models/triplet-gcn.yaml", "--data.source", "table.csv"]
    return [*data, "--data.batch_size", "23", "--trainer.default_root_dir", folder, *more]


def test_it_trains_and_predicts_under_lightning_cli(sepsis):
    sepsis("fit", *fit_arguments("fit", "--trainer.max_epochs", "2"))
    (checkpoint,) = Path("fit").rglob("*.ckpt")
    sepsis(
        "predict", *fit_arguments("fit", "--ckpt_path", checkpoint, "--predictions", "p.parquet")
    )
    scores = pd.read_parquet("p.parquet")
    assert (list(scores), scores["score"].nunique()) == (["patient", "score"], 15)


@pytest.mark.slow
def test_two_workers_give_what_one_does(finished, sepsis):
    run, command = finished
    sepsis(*command, "workers=2", "--out", "spread")
    assert Path("spread/results.json").read_text() == (run / "results.json").read_text()


@pytest.mark.slow
def test_a_job_array_shares_the_splits(finished):
    run, command = finished
    command = [sys.executable, "-m", "sepsis", *command, "workers=1", "shared=true", "--out", "run"]
    tasks = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    printed = "".join(each.communicate(timeout=300)[1] for each in tasks)
    assert [each.returncode for each in tasks] == [0, 0]
    assert (printed.count("Split 1 of"), printed.count("Split 2 of")) == (1, 1)
    assert Path("run/results.json").read_text() == (run / "results.json").read_text()
