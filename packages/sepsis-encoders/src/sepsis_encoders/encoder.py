"""What every state encoder shares: the decoder, the loss and the training steps."""

import torch
from torch import Tensor

from sepsis_data.checkpoints import VersionedModule
from sepsis_data.errors import Diverged, require_positive
from sepsis_data.trajectories import Trajectories
from sepsis_encoders.decoder import Decoder, MeanPerStep, gaussian_loss

ENCODING_BATCH = 256


class Encoder(VersionedModule):
    """Learns states z_t by predicting o_{t+1} from z_t and a_t. A subclass gives `forward`.

    It logs `train_loss`, `val_loss` and `test_loss`: the negative log-likelihood of one step
    under a unit-variance Gaussian, of which D/2 ln(2 pi) is a constant.

    Args:
        n_features: D.
        n_static: S.
        n_actions: K.
        latent: d, the width of a state.
        lr: Adam's learning rate.
        inject_action: Whether the decoder is told a_t.
    """

    sees_actions = True
    """Whether a state depends on earlier actions, so that advice needs them."""

    def __init__(
        self,
        n_features: int,
        n_static: int,
        n_actions: int,
        latent: int = 64,
        lr: float = 1e-3,
        inject_action: bool = True,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()  # Those of subclasses too.
        require_positive(latent=latent, lr=lr)
        self.n_features, self.n_static, self.n_actions = n_features, n_static, n_actions
        self.latent, self.lr = latent, lr
        self.decoder = Decoder(latent, n_actions * inject_action, n_features)
        self.train_loss, self.val_loss, self.test_loss = (MeanPerStep() for _ in range(3))

    def forward(self, stays: Trajectories) -> Tensor:
        """(N, d) states. z_t may depend on o_0 ... o_t and a_0 ... a_{t-1}, and on nothing else."""
        raise NotImplementedError

    def last(self, stays: Trajectories) -> Tensor:
        """(B, d) each stay's latest state: all that a policy in use needs."""
        return self(stays)[stays.last]

    @torch.no_grad()
    def encode(self, stays: Trajectories) -> Trajectories:
        """The same stays with states for observations, computed a batch at a time."""
        batches = torch.arange(len(stays), device=stays.lengths.device).split(ENCODING_BATCH)
        states = [self(stays.select(each).to(self.device)) for each in batches]
        return stays.with_states(torch.cat(states).to(stays.lengths.device))

    def loss(self, stays: Trajectories) -> tuple[Tensor, int]:
        """The loss summed over the steps that have a successor, and their number."""
        following = stays.observations.index_select(0, stays.step.nonzero()[:, 0])
        return gaussian_loss(self.predict_next(stays.without_last_steps()), following), len(
            following
        )

    def predict_next(self, stays: Trajectories) -> Tensor:
        """(N, D) each row's next observation."""
        return self.decoder(self(stays), stays.one_hot(stays.actions))

    def training_step(self, stays: Trajectories) -> Tensor:
        # DDP averages gradients over ranks, and this loss is a sum.
        return self._step(stays, self.train_loss) * self.trainer.world_size

    def validation_step(self, stays: Trajectories) -> None:
        self._step(stays, self.val_loss)

    def test_step(self, stays: Trajectories) -> None:
        self._step(stays, self.test_loss)

    def predict_step(self, stays: Trajectories) -> Tensor:
        return self(stays)

    def on_train_epoch_end(self) -> None:
        if not self._report("train_loss", self.train_loss).isfinite():
            raise Diverged(self, self.lr)

    def on_validation_epoch_end(self) -> None:
        self._report("val_loss", self.val_loss)

    def on_test_epoch_end(self) -> None:
        self._report("test_loss", self.test_loss)

    def configure_optimizers(self) -> torch.optim.Adam:
        weights = [each for each in self.parameters() if each.requires_grad]
        return torch.optim.Adam(weights, self.lr, amsgrad=True, fused=True)

    def _step(self, stays: Trajectories, metric: MeanPerStep) -> Tensor:
        total, count = self.loss(stays)
        metric.update(total.detach(), count)
        return total

    def _report(self, name: str, metric: MeanPerStep) -> Tensor:
        # Logging once an epoch, not on each step, saves a tenth of a small model's time.
        mean = metric.compute()
        metric.reset()
        self.log(name, mean, sync_dist=True)
        return mean
