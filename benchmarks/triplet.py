"""A training epoch of Triplet-GCN against PyG's GCNConv on the edge list.

Both sides run the same weights, MLP, focal loss and optimiser in the same bare loop: one network of
width 64, on the whole graph of 648 or 20,000 patients and 40 features. PyG's edge list is built
and normalised before the clock starts; ours is normalised as it runs. Outputs and gradients are
checked to be equal. The sides take turns, and each counts its fastest round.
"""

from functools import partial

import numpy as np
import torch
from harness import conclude, seconds

from sepsis_data.patients.datamodule import Patients
from sepsis_graphs.triplet import TripletGCN
from sepsis_graphs.triplet.literal import LiteralGCN
from sepsis_graphs.triplet.module import focal_loss

ROUNDS = {648: 30, 20_000: 4}
FEATURES, WIDTH, CATEGORICAL, LEVELS = 40, 64, 2, 5


def cohort(n):
    torch.manual_seed(0)
    values, categories = torch.randn(n, FEATURES), torch.randint(LEVELS, (n, CATEGORICAL))
    return Patients(values, torch.rand(n, FEATURES) > 0.2, categories, torch.rand(n).round())


def gradients(network, forward, labels):
    network.zero_grad()
    logits = forward()
    focal_loss(logits, labels, alpha=0.5, gamma=2.0).mean().backward()
    return [logits, *(each.grad for each in network.parameters())]


def epoch(optimizer, *arguments):
    gradients(*arguments)
    optimizer.step()


def compare(n):
    patients = cohort(n)
    network = TripletGCN(FEATURES, CATEGORICAL, LEVELS, WIDTH, members=1, feature_dropout=0).network
    network.connect([patients])
    forwards = [partial(network, patients), LiteralGCN(network, patients)]
    network.eval()
    results = [gradients(network, forward, patients.labels) for forward in forwards]
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-4)
    network.train()
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    sides = [partial(epoch, optimizer, network, each, patients.labels) for each in forwards]
    return np.min([[seconds(side) for side in sides] for _ in range(ROUNDS[n])], axis=0)


def main():
    ratios = []
    for threads in sorted({1, torch.get_num_threads()}):
        torch.set_num_threads(threads)
        for n in ROUNDS:
            ours, peer = compare(n)
            ratios.append(peer / ours)
            print(
                f"{threads} thread(s), {n:,} patients: ours {1000 * ours:.1f} ms an epoch; "
                f"PyG {1000 * peer:.1f} ms, {peer / ours:.1f}x"
            )
    conclude("triplet", min(ratios))


if __name__ == "__main__":
    main()
