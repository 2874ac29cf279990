"""What history buys each encoder of a run on the diabetes simulator, on 20,000 fresh stays.

Prints the loss against the memoryless autoencoder's, with a 95% interval over stays, and the AUC
with which a linear probe reads the hidden diabetes from a state.
"""

import sys
from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from sepsis import load_policy
from sepsis_data.simulators import load_simulator
from sepsis_encoders.encoder import Encoder

run, world = Path(sys.argv[1]), load_simulator("diabetes")
cohort, hidden = world.log_with_states(20_000, seed=99)
stays = load_policy(run).preparation(cohort)
is_diabetic = hidden >= len(world.start) // 2  # The first digit of a state's index.
batches = [stays.select(each) for each in torch.arange(len(stays)).split(200)]
losses = {}
for name in dict.fromkeys(
    ["ae", *(sys.argv[2:] or sorted(p.name for p in run.glob("encoders/*")))]
):
    encoder = Encoder.restore(run / "encoders" / name / "best.ckpt")
    losses[name] = torch.tensor([total / steps for total, steps in map(encoder.loss, batches)])
    gap = losses[name] - losses["ae"]
    states = scale(encoder.encode(stays).observations[:100_000].double().numpy())
    probe = LogisticRegression(max_iter=300).fit(states[:30_000], is_diabetic[:30_000])
    auc = roc_auc_score(is_diabetic[50_000:100_000], probe.decision_function(states[50_000:]))
    print(
        f"{name}: loss {gap.mean():+.4f} +- {1.96 * gap.std() / len(gap) ** 0.5:.4f}, AUC {auc:.3f}"
    )
