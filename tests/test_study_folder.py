"""The study/ of a run or an evaluation of policies."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sepsis import Rule, evaluate, run
from sepsis.report import fragment
from sepsis.report.study.markdown import data_file, references
from sepsis.report.study.policies import write_policy_study
from sepsis.report.wording.design import covariates
from sepsis.report.wording.policies import summary

NAME = "=<b>$x_1$"


def table(folder, name):
    return pd.read_csv(Path(folder, "study/tables", f"{name}.csv"))


def text(folder, name):
    return Path(folder, "study", f"{name}.md").read_text()


def rewritten(out, change):
    """The folder of these results, once `change` has altered them."""
    change(results := json.loads((out / "results.json").read_text()))
    write_policy_study(Path("again"), results)
    return "again"


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """400 patients in two arms, 30 older ones whose arm is unknown, and 4 with no outcome."""
    rng, size = np.random.default_rng(0), 434
    arm = np.where(np.arange(size) < 400, np.arange(size) % 2, np.nan)
    stroke = (rng.random(size) < np.where(arm == 1, 0.2, 0.5)).astype(float)
    stroke[-4:] = np.nan
    age = rng.normal(np.where(np.isnan(arm), 80, 60), 10).round()
    job = ["bishop"] * 3 + [*rng.choice(["clerk", "cook", "nurse", "nurse", "nurse"], size - 3)]
    frame = pd.DataFrame({"Age": age, "job": job, "action": arm, "stroke": stroke})
    frame["centre"] = np.arange(size) % 3
    policies = {NAME: Rule.from_text("rules: [{action: 1}]"), "none": np.tile([1, 0], (size, 1))}
    out = tmp_path_factory.mktemp("trial") / "out"
    results = evaluate(frame, policies, out, outcome="stroke", randomised=True, groups=["centre"])
    return out, frame, results


def test_the_tables_hold_the_reports_figures(trial):
    out, _, results = trial
    found, own = table(out, "results"), results.table
    assert found["Strategy"].tolist() == ["Usual care (observed)", f"'{NAME}", "none"]
    differences = found.filter(like="Difference").to_numpy()[1:]
    assert differences == pytest.approx(100 * own.filter(like="difference").to_numpy(), abs=1e-3)
    risks = 100 - found["Freedom from stroke, %"]
    assert found["Risk ratio of stroke"][1] == pytest.approx(risks[1] / risks[0], abs=1e-3)
    assert found["Risk ratio of stroke: 95% upper"][1] < 1
    assert table(out, "contrasts").iloc[0, 2] == pytest.approx(risks[2] - risks[1], abs=1e-2)
    assert set(table(out, "subgroups")["By"]) == {"Predicted risk", "Age"}


def test_a_trials_subgroups_set_its_arms_against_each_other(trial):
    out, frame, _ = trial
    young = table(out, "subgroups").set_index("Group").loc["under 65"]
    risks = frame.query("Age < 65").groupby("action")["stroke"].mean()
    assert young["Against"] == "none"
    assert young.filter(like="points").iloc[0] == pytest.approx(100 * (risks[0] - risks[1]), abs=3)
    overall = table(out, "contrasts").iloc[0, 2]
    assert f"+{overall:.1f} (" in Path(out, "study/figures/subgroups.svg").read_text()
    assert "from none within groups" in text(out, "results")
    assert "Against none, points" in (out / "report.html").read_text()


def test_table_one_sets_the_analysed_beside_those_left_out(trial):
    out, frame, _ = trial
    rows, analysed, others = (
        table(out, "table1").set_index("Characteristic"),
        frame[:400],
        frame[400:430],
    )
    pooled = ((analysed["Age"].var() + others["Age"].var()) / 2) ** 0.5
    gap = (others["Age"].mean() - analysed["Age"].mean()) / pooled
    assert rows.filter(like="Standardised").loc["Age"].item() == round(gap, 2)
    assert rows.loc["Age", "Left out (n = 30)"].startswith(f"{others['Age'].median():g} [")
    assert rows.loc["centre", "Section"] == "Patients"
    events = analysed.groupby("action")["stroke"].sum()
    assert table(out, "table1_by_treatment").iloc[-1, 3:5].tolist() == [
        f"{each:.0f} ({each / 2:.1f}%)" for each in events
    ]


def test_nothing_is_of_a_few_patients_and_names_stay_text(trial):
    out = trial[0]
    assert table(out, "flow")["Stays"].tolist() == ["431 to 440", "<11", "430", "30", "400"]
    private = json.loads((out / "private/results.json").read_text())
    assert private["population"]["flow"][0]["stays"] == "434"
    for path in (out / "study").rglob("*.*"):
        content = path.read_text(errors="replace")
        assert "bishop" not in content
        assert "<b>" not in content or path.suffix in (".csv", ".pdf")
    assert table(out, "table1")["Characteristic"].str.startswith("job=").sum() == 2
    assert r"**\=&lt;b>\$x_1\$**. Always action 1." in text(out, "methods")


def test_a_rare_outcome_is_not_given_away_by_an_estimate(trial):
    out = rewritten(trial[0], lambda results: results["population"].update(events=None))
    assert table(out, "results").filter(regex="%|points|ratio").isna().all(axis=None)
    assert "%" not in text(out, "results").partition("## Effects")[2].partition("## Leg")[0]
    assert [path.name for path in Path(out, "study/figures").glob("*.svg")] == ["flow.svg"]


def test_an_impossible_estimate_is_no_finding(trial):
    def overshoot(results):
        results["policies"][0] |= {"value": 1.0, "verdict": "undecided"}
        assert "no finding" in summary(results)
        assert "<td>100.0%</td>" not in fragment("notebook.html", results)

    out = rewritten(trial[0], overshoot)
    assert "100.0%" not in text(out, "results")
    assert table(out, "results").iloc[1, [2, 5, 8]].isna().all()
    assert table(out, "contrasts").iloc[0, [2, 3]].isna().tolist() == [True, False]


def test_the_widest_limits_of_a_subgroup_do_not_count_its_events(trial):
    def bar(results):
        results["subgroups"][0] |= {"low": -0.7123, "high": 0.4123, "reasons": ["Too far."]}

    first = table(out := rewritten(trial[0], bar), "subgroups").iloc[0]
    assert (first.filter(like="points").isna().all(), first["Note"]) == (True, "Too far.")
    assert "no useful estimate" in Path(out, "study/figures/subgroups.svg").read_text()


def test_no_share_of_the_overlap_counts_a_few_stays(trial):
    def with_rare(stays):
        def change(results):
            shares = [0, stays / 400, 0, 0, 1 - stays / 400]
            results["policies"][0]["diagnostics"]["overlap"] = shares

        return table(rewritten(trial[0], change), "overlap")

    pd.testing.assert_frame_equal(with_rare(1), with_rare(9))


def test_methods_allow_for_unknown_arms_where_no_other_stay_is_left_out(trial):
    def merge(results):
        source, eligible, analysed = results["population"]["flow"]
        results["population"]["flow"] = [eligible | {"name": source["name"]}, analysed]

    assert "Intervals were widened" in text(rewritten(trial[0], merge), "methods")


def test_a_name_with_an_equals_sign_is_no_category():
    names = ["SBP>=90", NAME, "job=cook", "job=nurse"]
    assert covariates({"covariates": names, "kind": "table"}) == ["SBP>=90", NAME, "job"]


def test_the_assumption_of_one_decision_in_a_step_is_named(trial, ward_run):
    for name in ("report.html", "study/methods.md"):
        found = ["decided once a step" in (out / name).read_text() for out in (ward_run, trial[0])]
        assert found == [True, False]


def test_methods_say_what_was_run(trial, ward_run):
    of_trial, of_run = text(trial[0], "methods"), text(ward_run, "methods")
    for words in ("randomised trial", "known by design", "had one decision", "column stroke"):
        assert (words in of_trial, words in of_run) == (True, False)
    for words in ("exchangeability", "GraphSAGE", "batch-constrained", "test (15%)", "no confid"):
        assert (words in of_trial, words in of_run) == (False, True)
    assert "a row for each decision" in of_run
    inputs = table(ward_run, "settings").set_index("Of").loc["sage-bcq: inputs", "Value"]
    assert set(inputs.split(", ")) == {"age", "map", "<script>alert(1)</script>"}
    for methods in (of_trial, of_run):
        body, _, listed = methods.partition("## References")
        cited = {n for each in re.findall(r" \[([\d, ]+)\]", body) for n in each.split(", ")}
        assert cited == set(re.findall(r"^(\d+)\. ", listed, re.MULTILINE))


def test_every_file_and_section_that_is_named_is_there(trial, ward_run):
    for out in (trial[0], ward_run):
        texts = text(out, "methods") + text(out, "results") + text(out, "checklist")
        for name in re.findall(r"(?:tables|figures)/\w+", texts):
            assert list(Path(out, "study").glob(f"{name}.*")), name
        for heading in re.findall(r'methods.md, "(.*?)"', texts):
            assert f"## {heading}\n" in texts


def test_each_of_our_models_has_words_and_sources():
    words = data_file("models.yaml", "sepsis.report.wording")
    configs = Path(__file__).parent.parent / "configs"
    for path in [*configs.glob("encoders/*.yaml"), *configs.glob("learners/*.yaml")]:
        assert re.search(r"class_path: .*\.(\w+)", path.read_text())[1] in words
    assert {key for _, *keys in words.values() for key in keys} <= references().keys()


def test_a_report_opens_with_the_design_and_explains_each_name(ward_run):
    top = (ward_run / "report.html").read_text().partition("Bedside checks")[0]
    for words in ("Patients from a table", "fluid (5 levels)", "first row to its last", "Death"):
        assert words.lower() in top.lower()
    assert re.search("<dt>sage-bcq</dt><dd>.*GraphSAGE.*batch-constrained", top)


def test_a_rerun_repairs_the_study_and_keeps_edited_methods(ward_run):
    study = shutil.copytree(ward_run, Path("run")) / "study"
    (study / "methods.md").write_text("mine")
    (study / "tables/flow.csv").write_text("cut")
    shutil.rmtree(study / "figures")
    run("run/recipe.yaml", out="run")
    assert (study / "methods.md").read_text() == "mine"
    assert not (study / "methods.new.md").exists()
    for name in ("tables/flow.csv", "figures/flow.pdf", "figures/flow.svg"):
        assert (study / name).read_bytes() == (ward_run / "study" / name).read_bytes()


def test_a_run_that_an_earlier_release_finished_is_left_as_it_is():
    def files():
        return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}

    shutil.copytree(Path(__file__).parent / "formats/1", ".", dirs_exist_ok=True)
    shutil.copy("results.json", "run")
    Path("run/report.html").write_text("<html></html>")
    before = files()
    run("run/recipe.yaml", out="run")
    assert files() == before


@pytest.mark.slow
def test_a_resumed_run_still_describes_those_without_treatment(ward, run_tiny):
    frame = pd.read_csv(ward)
    frame.loc[pd.factorize(frame["stay"])[0] >= 90, "fluid"] = np.nan
    frame.to_csv("table.csv", index=False)
    for lost in (None, "report.html", "private/untreated.parquet"):
        if lost:
            Path("run", lost).unlink()
        run_tiny("quickstart", Path("run"), "split=[0.4, 0.2, 0.4]", data="table.csv")
        assert "Left out (n = 30)" in table("run", "table1")
