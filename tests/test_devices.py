"""Every built-in module on two ranks, on two nodes and on a GPU, against one CPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from lightning.fabric.plugins.environments.lightning import find_free_network_port

from sepsis import load_policy
from sepsis.running.hardware import Hardware
from sepsis.settings.files import CONFIGS, read_yaml

SPY = """
import sys, json, torch
from lightning import Callback

class Spy(Callback):
    def __init__(self, name: str):
        self.name = name

    def on_fit_end(self, trainer, module):
        seen = {"weights": module.state_dict(), "metrics": dict(trainer.callback_metrics)}
        torch.save(seen, f"{self.name}-{trainer.global_rank}.pt")
        trainer.save_checkpoint(f"{self.name}.ckpt")

if __name__ == "__main__":
    from sepsis.main import main

    for args in json.loads(sys.argv[1]):
        main(args)
"""
# Starts the tasks that it is asked for on this machine, and tells each what SLURM would.
SRUN = """
import os, subprocess, sys

options = dict(each.strip("-").partition("=")[::2] for each in sys.argv[1:5])
tasks, per_node = int(options["ntasks"]), int(options["ntasks-per-node"])
started = [
    subprocess.Popen(sys.argv[5:], env=os.environ | {
        "SLURM_NTASKS": str(tasks), "SLURM_NTASKS_PER_NODE": str(per_node),
        "SLURM_NNODES": options["nodes"], "SLURM_PROCID": str(task),
        "SLURM_NODEID": str(task // per_node), "SLURM_LOCALID": str(task % per_node),
    })
    for task in range(tasks)
]
sys.exit(max(each.wait() for each in started))
"""
MODULES = [
    path.relative_to(CONFIGS).as_posix()
    for path in sorted(CONFIGS.glob("*/*.yaml"))
    if path.parent.name != "recipes" and path.stem != "dynamics-paper"
]
SOME = ["encoders/gatv2.yaml", "learners/bcq.yaml", "learners/cloning.yaml"]
SOME += [each for each in MODULES if each.startswith("models/")]
gpu = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA device"),
]


@pytest.fixture
def fit(ward_run, monkeypatch):
    """The arguments that train a module briefly, and keep what it ends with under a name."""
    Path("spy.py").write_text(SPY)
    monkeypatch.syspath_prepend(Path.cwd())

    def fit(config, name, *hardware):
        content, private = read_yaml(CONFIGS / config), ward_run / "private"
        if config.startswith("learners/"):
            # Odd minibatches give the ranks unequal shares.
            own = [f"--data.source={private}/states/sage.pt", "--model.batch_size=15"]
            own += ["--model.updates_per_epoch=4"]
        elif "triplet" in config:
            # Each rank draws its own dropout.
            own = [f"--data.source={private}/cohort", "--data.batch_size=23"]
            own += ["--model.dropout=0", "--model.feature_dropout=0"]
        elif "class_path" in content["data"]:
            own = [
                f"--data.source={private}/cohort",
                "--data.severity=[map]",
                "--data.batch_steps=99",
            ]
            own += ["--model.horizons=[1, 2]"] * ("dynamics" in config)
        else:
            # 83 stays a batch leave one of the 84 for the last, so one rank's share is empty.
            own = [f"--data.source={private}/features.pt", "--data.batch_size=83"]
        spy = {"class_path": "spy.Spy", "init_args": {"name": f"{Path(config).stem}-{name}"}}
        trainer = ["max_epochs=2", "check_val_every_n_epoch=1", f"callbacks+={json.dumps(spy)}"]
        trainer += ["accelerator=cpu", "devices=1", "enable_progress_bar=false", *hardware]
        return ["fit", "--config", config, *own, *(f"--trainer.{each}" for each in trainer)]

    return fit


def seen(config, name, rank=0):
    return torch.load(f"{Path(config).stem}-{name}-{rank}.pt", map_location="cpu")


def assert_alike(ours, alone, config, rtol=1e-4):
    assert alone["metrics"] or Path(config).stem in ("shrunk", "ai-clinician")  # They have no loss.
    torch.testing.assert_close(
        ours["metrics"], alone["metrics"], rtol=rtol, atol=1e-6, msg=lambda m: f"{config}: {m}"
    )


@pytest.mark.parametrize(
    ("nodes", "configs"),
    [
        pytest.param(2, SOME, id="nodes-some"),
        pytest.param(2, MODULES, id="nodes-all", marks=pytest.mark.slow),
        pytest.param(1, MODULES, id="ranks-all", marks=pytest.mark.slow),
    ],
)
def test_two_ranks_end_with_the_weights_and_metrics_of_one(sepsis, fit, nodes, configs):
    hardware = f"num_nodes={nodes}", f"devices={2 // nodes}", "strategy=ddp"
    commands = json.dumps([fit(config, "two", *hardware) for config in configs])
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_network_port())}
    places = [{"NODE_RANK": str(rank % nodes), "LOCAL_RANK": str(rank // nodes)} for rank in (0, 1)]
    ranks = [
        subprocess.Popen([sys.executable, "spy.py", commands], env=os.environ | meeting | place)
        for place in places
    ]
    try:
        for config in configs:
            sepsis(*fit(config, "one"))
        assert [each.wait(timeout=600) for each in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()
    for config in configs:
        alone, first, second = seen(config, "one"), seen(config, "two"), seen(config, "two", 1)
        torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)
        assert_alike(first, alone, config)
        # Where a gradient is zero but for rounding, Adam takes a whole step in a random direction.
        two, one = (torch.cat([w.flatten() for w in e["weights"].values()]) for e in (first, alone))
        assert two.isclose(one, rtol=0, atol=1e-5).float().mean() > 0.98, config


@pytest.mark.parametrize(
    "setting", ["devices=2", pytest.param("num_nodes=2", marks=pytest.mark.slow)]
)
def test_one_setting_spreads_a_recipe(run_tiny, ward, ward_run, monkeypatch, setting):
    if "nodes" in setting:
        Path("srun").write_text(f"#!{sys.executable}{SRUN}")
        Path("srun").chmod(0o755)
        monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
        monkeypatch.setenv("SLURM_JOB_ID", "1")
        monkeypatch.setenv("MASTER_PORT", str(find_free_network_port()))
    settings = ["encoders.sage.model.action_nodes=true", "trainer.accelerator=cpu"]
    run_tiny("quickstart", Path("run"), *settings, f"trainer.{setting}", data=ward)
    for stage in ("encoders/sage", "learners/sage-bcq"):
        two, one = (
            json.loads((run / stage / "history.json").read_text())
            for run in (Path("run"), ward_run)
        )
        losses = [torch.tensor(each["metrics"]["train_loss"]) for each in (two, one)]
        torch.testing.assert_close(*losses, rtol=1e-3, atol=0)


# On the CPU these check the tests themselves, and mixed precision.
ACCELERATORS = [pytest.param("cuda", marks=gpu), pytest.param("cpu", marks=pytest.mark.slow)]


@pytest.mark.parametrize("config", MODULES)
@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_a_module_trains_alike_and_its_checkpoint_moves(sepsis, fit, config, accelerator):
    device = f"accelerator={accelerator}"
    sepsis(*fit(config, "here"))
    sepsis(*fit(config, "there", device))
    assert_alike(seen(config, "there"), seen(config, "here"), config, rtol=0.02)
    for source, target in [("here", device), ("there", "accelerator=cpu")]:
        checkpoint = f"{Path(config).stem}-{source}.ckpt"
        sepsis(*fit(config, "moved", target, "max_epochs=3"), "--ckpt_path", checkpoint)
    sepsis(*fit(config, "mixed", device, "precision=bf16-mixed"))
    assert seen(config, "mixed")["metrics"].keys() == seen(config, "here")["metrics"].keys()


@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_a_compiled_run_on_a_device_gives_advice_on_the_cpu(run_tiny, ward, accelerator):
    settings = [f"trainer.accelerator={accelerator}", "learners.bcq.model.compiled=true"]
    assert run_tiny("quickstart", Path("run"), *settings, "workers=2", data=ward)["stays"] == 18
    assert load_policy("run").learner.device.type == "cpu"


def test_each_worker_gets_a_gpu_of_its_own():
    hardware = Hardware(nodes=1, processes=1, gpus=(0, 1), places=2)
    assert [hardware.settings_for(worker)["devices"] for worker in range(3)] == [[0], [1], [0]]
    assert Hardware.of({"accelerator": "cpu", "devices": 1}).settings_for(1) == {}
