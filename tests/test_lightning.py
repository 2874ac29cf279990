"""Any one module through LightningCLI, on one rank and on two."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

from sepsis_data.datamodules import CohortData
from sepsis_encoders.encoder import Encoder

SPY = """
import torch
from lightning import Callback

class Spy(Callback):
    def on_fit_end(self, trainer, module):
        seen = {"weights": module.state_dict(), "metrics": dict(trainer.callback_metrics)}
        torch.save(seen, f"{trainer.global_rank}-of-{trainer.world_size}.pt")
"""
# 83 stays a batch leave one of the 84 for the last, so one rank's share of it is empty. Odd
# minibatches give the ranks unequal shares.
ENCODER = ["--data.batch_size", "83", "--trainer.check_val_every_n_epoch", "1"]
LEARNER = ["--model.batch_size", "15", "--model.updates_per_epoch", "4"]
MODULES = [
    pytest.param("encoders/ae.yaml", ENCODER, marks=pytest.mark.slow),
    pytest.param("encoders/sage.yaml", ENCODER, marks=pytest.mark.slow),
    ("encoders/gatv2.yaml", ENCODER),
    ("learners/bcq.yaml", LEARNER),
    ("learners/cloning.yaml", [*LEARNER, "--model.batch_norm", "false"]),
]


@pytest.mark.parametrize(("config", "settings"), MODULES)
def test_two_ranks_end_with_the_weights_and_metrics_of_one(
    sepsis, ward_run, monkeypatch, config, settings
):
    Path("spy.py").write_text(SPY)
    monkeypatch.syspath_prepend(Path.cwd())
    source = ward_run / "private" / ("features.pt" if "encoders" in config else "states/sage.pt")
    args = ["fit", "--config", config, "--data.source", str(source), *settings]
    args += ["--trainer.max_epochs=2", "--trainer.accelerator=cpu", "--trainer.callbacks+=spy.Spy"]
    sepsis(*args)
    subprocess.run(
        [sys.executable, "-m", "sepsis", *args, "--trainer.devices=2"], check=True, timeout=300
    )
    alone, first, second = (torch.load(f"{name}.pt") for name in ("0-of-1", "0-of-2", "1-of-2"))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first["metrics"], alone["metrics"], rtol=1e-4, atol=0)
    # Where a gradient is zero but for rounding, Adam takes a whole step in a random direction.
    two, one = (torch.cat([w.flatten() for w in e["weights"].values()]) for e in (first, alone))
    assert ((two - one).abs() < 1e-5).float().mean() > 0.98
    assert {"val_loss", "wis/seed_1234"} & set(alone["metrics"])


def test_a_recipe_runs_its_stages_on_two_ranks(run_tiny, ward, ward_run, tmp_path):
    settings = [
        "encoders.sage.model.action_nodes=true",
        "trainer.accelerator=cpu",
        "trainer.devices=2",
    ]
    run_tiny("quickstart", tmp_path / "run", *settings, data=ward)
    for stage in ("encoders/sage", "learners/sage-bcq"):
        two, one = (
            json.loads((run / stage / "history.json").read_text())
            for run in (tmp_path / "run", ward_run)
        )
        losses = [torch.tensor(each["metrics"]["train_loss"]) for each in (two, one)]
        torch.testing.assert_close(*losses, rtol=1e-3, atol=0)


def test_fit_then_validate_test_and_predict(sepsis, refusal, ward, capsys):
    shared = ["--config", "encoders/sage.yaml", "--data.source", ward, "--model.latent", "5"]
    sepsis("fit", *shared, "--trainer.max_epochs", "1")
    (checkpoint,) = Path("lightning_logs").rglob("*.ckpt")
    for verb, metric in [("validate", "val_loss"), ("test", "test_loss")]:
        capsys.readouterr()
        sepsis(verb, *shared, "--ckpt_path", checkpoint)
        assert metric in capsys.readouterr().out
    assert "lr 0.001" in refusal("fit", *shared, "--ckpt_path", checkpoint, "--model.lr=0.5")
    sepsis("predict", *shared, "--ckpt_path", checkpoint, "--predictions", "states.parquet")
    states = pd.read_parquet("states.parquet")
    assert list(states) == ["stay", "step", *(f"z_{i}" for i in range(5))]
    expected = Encoder.restore(checkpoint)(CohortData(str(ward)).parts["test"])
    torch.testing.assert_close(torch.tensor(states.filter(like="z_").to_numpy()), expected)


def test_a_runs_checkpoint_predicts_with_its_stages_config(sepsis, ward_run):
    stage = ward_run / "learners/sage-bcq"
    args = ["--config", stage / "config.yaml", "--ckpt_path", stage / "epoch-2.ckpt"]
    sepsis(
        "predict",
        *args,
        "--predictions",
        "p.parquet",
        "--trainer.logger=false",
        "--trainer.default_root_dir=.",
    )
    table = pd.read_parquet("p.parquet")
    assert set(table["seed"]) == {1234, 2020, 2025}
    assert (table.filter(like="p_").sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["--model.depht=1"], "depht"),
        (["--data.source=nowhere"], "nowhere"),
        (["--model.depth=0"], "depth"),
    ],
)
def test_a_mistake_gets_one_message(refusal, ward, args, named):
    assert named in refusal("fit", "--config", "encoders/sage.yaml", "--data.source", ward, *args)
