import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from sepsis.policies.truth import Truth
from sepsis_data.cohort import Cohort
from sepsis_data.preparation import Preparation
from sepsis_data.simulators import load_simulator, process
from sepsis_data.simulators.prepared import prepared_actor


@pytest.fixture(autouse=True)
def short_roll_outs(monkeypatch):
    monkeypatch.setattr(process, "ROLLOUT_EPISODES", 1_000)
    monkeypatch.setattr(process, "CLINICIANS_ROLLOUTS", 1)


@pytest.mark.parametrize("hold", [0, 2])
def test_a_running_stay_is_prepared_as_a_logged_one(hold):
    world = load_simulator("tipping")
    cohort, seen = world.log(40), []
    preparation = replace(Preparation.fit(cohort), hold=hold)

    def step(now, previous, memory):
        seen.append(now)
        return torch.ones(len(previous), 25), None

    world.replay(prepared_actor(world, preparation, step), cohort)
    log = preparation(cohort)
    assert len(seen) == cohort.lengths.max()
    for t, now in enumerate(seen):
        assert torch.equal(now.observations, log.observations[log.step == t])
        assert torch.equal(now.observed, log.observed[log.step == t])
        assert torch.equal(now.static, log.static[log.lengths > t])


def test_a_policy_of_whole_stays_sees_their_gaps():
    cohort = load_simulator("tipping", structure=2).log(40)
    truth, preparation = Truth.behind(cohort), Preparation.fit(cohort)
    doses, lactate = torch.eye(25), truth.world.features.index("lactate")

    def where_measured(stays):
        return doses[24 * stays.observed[:, list(preparation.dynamic).index("lactate")]]

    def actor(seen, *_):
        return doses[24 * torch.tensor(seen[:, lactate]).isfinite()].numpy(), None

    assert truth.world.structure == 2
    assert truth.of_history(preparation, where_measured) == truth.world.roll_out(actor, 0.002)


def test_a_run_on_a_planted_world_reports_true_values(sepsis):
    load_simulator("kidneys").log(40).save("courses")
    sepsis("simulate", "planted-null", "--courses", "courses", "--episodes", "300", "--out", "log")
    sepsis("evaluate", "log", "--policy", _no_drugs("log"), "--out", "judged")
    results = json.loads(Path("judged/results.json").read_text())
    truths = {row["true_value"] for row in results["baselines"]}
    assert truths == {results["clinicians"]["true_value"]}
    assert 0.7 < truths.pop() < 0.9


def _no_drugs(folder):
    steps = Cohort.load(folder).steps[["stay", "step"]]
    steps.assign(**{f"p_{a}": float(a == 0) for a in range(25)}).to_csv("none.csv", index=False)
    return "none.csv"
