"""Any one module through LightningCLI."""

from pathlib import Path

import pandas as pd
import pytest
import torch

from sepsis_data.datamodules import CohortData
from sepsis_encoders.encoder import Encoder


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
