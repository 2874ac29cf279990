import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Trainer
from scipy import stats

from sepsis_data.batches import rank_share
from sepsis_eval.analyses.course import by_epoch
from sepsis_eval.callbacks import TrainingCourse
from sepsis_rl.actor_critic import ActorCritic

LENGTHS = [3, 1, 4, 2, 1] * 9


def learner():
    return ActorCritic(n_features=2, n_actions=3, hidden=[], seeds=[3, 7])


def logged(log, **settings):
    trainer = Trainer(
        accelerator="cpu",
        callbacks=TrainingCourse(),
        logger=False,
        enable_progress_bar=False,
        use_distributed_sampler=False,
        **settings,
    )
    batches = (log.select(stays[rank_share()]) for stays in torch.arange(len(log)).split(11))
    return trainer.validate(learner(), batches, verbose=False)[0]


def test_each_seed_gets_its_shares_agreement_and_bound(make_log):
    log = make_log(LENGTHS)[0]
    log.actions[5] = -1
    log = replace(log, propensities=torch.full_like(log.propensities, 0.4))
    found, known = logged(log), log.actions.numpy() >= 0
    for seed, policy in zip([3, 7], learner()(log.states).detach().numpy(), strict=True):
        same = policy[np.arange(len(known)), log.actions]
        weights = np.multiply.reduceat(np.where(known, same / 0.4, 1), log.first)
        samples = weights * log.survived.numpy()
        expected = {
            "share_2": policy[known, 2].mean(),
            "agreement": same[known].mean(),
            "agreed_1": same[log.actions == 1].sum() / known.sum(),
            "hcope_t": stats.ttest_1samp(samples, 0, alternative="greater")
            .confidence_interval()
            .low,
        }
        assert weights.mean() < 1
        assert {name: found[f"{name}/seed_{seed}"] for name in expected} == pytest.approx(
            expected, rel=1e-4
        )
    assert found["hcope/clinicians"] == pytest.approx(log.survived.mean())


def test_nothing_is_logged_of_a_few_patients(make_log):
    log = make_log(LENGTHS)[0]
    assert list(logged(replace(log, patients=log.patients % 10))) == ["step"]
    rare = logged(replace(log, actions=log.actions.where(log.stay < 10, 0)))
    assert {"agreed_0/seed_3", "share_1/seed_3"} <= set(rare)
    assert "agreed_1/seed_3" not in rare


def test_a_history_becomes_one_seeds_table():
    history = {
        "train_loss": [[10, 4.0], [20, 1.0]],
        "wis/seed_1": [[10, 0.0], [20, 0.9]],
        "wis/seed_11": [[10, 0.5], [20, 0.5]],
        "ess/seed_1": [[10, 0.0], [20, 7.0]],
        "hcope/clinicians": [[10, 0.8], [20, 0.8]],
    }
    table = by_epoch(history, seed=1)
    assert table["relative_error"].to_dict() == {1: 1, 2: 0.25}
    assert table["relative_mortality"].tolist() == pytest.approx([np.nan, 0.5], nan_ok=True)
    assert by_epoch({}, seed=1).empty


@pytest.mark.slow
def test_two_ranks_log_what_one_does(make_log, tmp_path):
    log = make_log(LENGTHS)[0]  # The second rank's last batch is empty.
    (tmp_path / "log").write_bytes(pickle.dumps(log))
    subprocess.run([sys.executable, __file__], cwd=tmp_path, check=True, timeout=300)
    assert json.loads((tmp_path / "scores").read_text()) == pytest.approx(logged(log), abs=1e-5)


if __name__ == "__main__":
    found = logged(pickle.loads(Path("log").read_bytes()), devices=2, strategy="ddp")
    if torch.distributed.get_rank() == 0:
        Path("scores").write_text(json.dumps(found))
