import math

import pytest
import torch
from lightning import Trainer

from sepsis_data.batches import Batches, Whole
from sepsis_data.errors import Diverged, InputError
from sepsis_data.trajectories import Trajectories
from sepsis_rl.bcq import DiscreteBCQ
from sepsis_rl.cloning import Cloning
from sepsis_rl.transitions import Transitions

LEARNERS = [DiscreteBCQ, Cloning]
SMALL = {"n_features": 3, "n_actions": 3, "hidden": [16], "updates_per_epoch": 10}

# Three rooms in a row. Action 0 ends the stay, with the chance of survival below; action 1 moves
# on, and kills in the last room; action 2 always cures, and is very rare.
LEAVING = torch.tensor([0.5, 0.2, 0.9])
CLINICIANS = torch.tensor([0.55, 0.44, 0.01])


def corridor(n=3000):
    generator = torch.Generator().manual_seed(0)
    plans = torch.multinomial(CLINICIANS, 3 * n, True, generator=generator).view(n, 3)
    lengths = 1 + (plans[:, :2] == 1).cumprod(1).sum(1)
    final = plans[torch.arange(n), lengths - 1]
    chance = torch.where(final == 0, LEAVING[lengths - 1], (final == 2).float())
    visited = torch.arange(3) < lengths[:, None]
    survived = torch.rand(n, generator=generator) < chance
    return Trajectories.of(
        torch.eye(3).expand(n, 3, 3)[visited], plans[visited], lengths, 3, survived
    )


def trainer(epochs):
    return Trainer(
        max_epochs=epochs, accelerator="cpu", logger=False, enable_checkpointing=False,
        enable_progress_bar=False, enable_model_summary=False,
    )  # fmt: skip


def fitted(learner, epochs=2, **resume):
    trainer(epochs).fit(learner, Whole(corridor()), **resume)
    return learner.eval()


@pytest.mark.parametrize("kind", LEARNERS)
class TestContract:
    def test_each_seed_gives_a_distribution(self, kind):
        probabilities = fitted(kind(seeds=[1, 2], **SMALL))(torch.randn(5, 3))
        assert probabilities.shape == (2, 5, 3)
        assert (probabilities >= 0).all()
        torch.testing.assert_close(probabilities.sum(-1), torch.ones(2, 5))

    def test_a_seed_learns_the_same_alone_or_stacked(self, kind):
        alone = fitted(kind(seeds=[7], **SMALL)).state_dict()
        stacked = fitted(kind(seeds=[3, 7], **SMALL)).state_dict()
        for name, weight in alone.items():
            torch.testing.assert_close(stacked[name][1], weight[0])
            assert not torch.equal(*stacked[name])

    def test_a_resumed_run_equals_an_unbroken_one(self, kind, tmp_path):
        fitted(kind(**SMALL), 1).trainer.save_checkpoint(tmp_path / "half.ckpt")
        resumed = fitted(kind(**SMALL), 3, ckpt_path=tmp_path / "half.ckpt", weights_only=True)
        unbroken = fitted(kind(**SMALL), 3)
        assert resumed.updates == 30
        torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)

    def test_a_checkpoint_rebuilds_it(self, kind, tmp_path):
        learner = fitted(kind(seeds=[4, 5], **SMALL))
        learner.trainer.save_checkpoint(tmp_path / "model.ckpt")
        loaded = kind.load_from_checkpoint(tmp_path / "model.ckpt", weights_only=True)
        assert torch.equal(loaded(torch.eye(3)), learner(torch.eye(3)))

    def test_a_diverging_loss_stops_training(self, kind):
        with pytest.raises(Diverged, match="lr"):
            fitted(kind(lr=1e30, **SMALL))


def test_bcq_finds_the_optimum_among_the_allowed_actions():
    learner = fitted(DiscreteBCQ(seeds=[0, 1, 2], discount=0.9, lr=3e-3, **SMALL), 120)
    assert learner(torch.eye(3)).argmax(-1).tolist() == [[1, 1, 0]] * 3


def test_bcq_without_a_threshold_takes_the_rare_cure():
    learner = fitted(DiscreteBCQ(threshold=0, discount=0.8, lr=3e-3, **SMALL), 120)
    assert learner(torch.eye(3))[0, :2].argmax(-1).tolist() == [2, 2]


def test_bcq_loss_by_hand():
    learner = DiscreteBCQ(n_features=1, n_actions=3, hidden=[], discount=0.5)
    outputs = {"q": [1.0, 2.0, 9.0], "q_target": [8.0, 4.0, 7.0], "imitation": [1.0, 1.0, -1.0]}
    for name, values in outputs.items():
        getattr(learner, name)[0].bias.data = torch.tensor(values).view(1, 3, 1)
    stays = Trajectories.of(torch.zeros(2, 1), torch.tensor([0, 1]), torch.tensor([2]), 3)
    loss = learner.loss(Transitions.of(stays).gather(torch.tensor([[0, 1]])))
    # Action 2 is masked, so the first target is 0.5 x 4; the second is the final reward of 1.
    huber, cloning = (0.5 + 0.5) / 2, math.log(2 * math.e + 1 / math.e) - 1
    assert loss.item() == pytest.approx(huber + cloning + 0.01)


@pytest.mark.parametrize("batch_norm", [False, True])
def test_cloning_recovers_the_clinicians(batch_norm):
    learner = fitted(Cloning(lr=3e-3, batch_size=512, batch_norm=batch_norm, **SMALL), 40)
    torch.testing.assert_close(learner(torch.eye(3))[0], CLINICIANS.expand(3, 3), atol=0.07, rtol=0)
    (scores,) = trainer(1).validate(learner, Batches(corridor(), 700), verbose=False)
    assert scores["val_loss"] == pytest.approx(-(CLINICIANS @ CLINICIANS.log()).item(), abs=0.02)


def test_compiled_updates_equal_plain_ones(capsys):
    compiled, plain = (
        fitted(DiscreteBCQ(seeds=[0, 1], weight_decay=0.01, compiled=each, **SMALL), 3)
        for each in (True, False)
    )
    if "without a compiler" in capsys.readouterr().err:
        pytest.skip("no C++ compiler")
    assert compiled._compiles
    torch.testing.assert_close(compiled.state_dict(), plain.state_dict())
    states = (each.trainer.optimizers[0].state_dict()["state"] for each in (compiled, plain))
    torch.testing.assert_close(*states)


def test_training_goes_on_without_a_compiler(capsys):
    with torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",), "fx_graph_cache": False}):
        fallen_back = fitted(Cloning(compiled=True, **SMALL))
    assert "without a compiler" in capsys.readouterr().err
    torch.testing.assert_close(fallen_back.state_dict(), fitted(Cloning(**SMALL)).state_dict())


def test_transitions_bridge_a_step_whose_action_is_unknown():
    states, actions = torch.arange(5.0)[:, None], torch.tensor([0, -1, 1, 2, -1])
    stays = Trajectories.of(states, actions, torch.tensor([3, 2]), 3, torch.tensor([1, 0]))
    table = Transitions.of(stays)
    assert table.states.flatten().tolist() == [0, 2, 3]
    assert table.next_states[0].item() == 2
    assert (table.rewards.tolist(), table.continues.tolist()) == ([0, 1, -1], [1, 0, 0])


@pytest.mark.parametrize("setting", [{"threshold": 1}, {"seeds": [1, 1]}, {"batch_size": 0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        DiscreteBCQ(**SMALL | setting)


def test_batches_of_stays_are_refused():
    with pytest.raises(InputError, match="batch_size"):
        trainer(1).fit(Cloning(**SMALL), Batches(corridor(), 128))
