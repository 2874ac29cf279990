"""sepsis-graphs alone, on another time series: how fast does a pendulum swing?

No single reading says. The edges between neighbouring steps do, better with each new reading.
"""

import torch

from sepsis_data.trajectories import Trajectories
from sepsis_graphs.sage import SnapshotSAGE


def swings(count):
    """Series of 5 to 30 noisy readings, and each row's speed. Nobody acts, so all actions are 0."""
    lengths, speeds = torch.randint(5, 31, (count,)), 0.2 + 2 * torch.rand(count)
    phases = torch.cat(
        [6 * torch.rand(1) + torch.arange(n) * v for n, v in zip(lengths, speeds, strict=True)]
    )
    readings = (phases.sin() + 0.05 * torch.randn(len(phases))).unsqueeze(1)
    series = Trajectories.of(readings, torch.zeros(len(phases), dtype=torch.long), lengths, 1)
    return series, speeds[series.stay]


torch.manual_seed(0)
network = SnapshotSAGE(n_features=1, n_static=0, n_actions=1, width=32, depth=2, n_outputs=1)
optimizer = torch.optim.Adam(network.parameters(), 0.01)
for _ in range(200):
    series, speeds = swings(32)
    optimizer.zero_grad()
    (network(series)[:, 0] - speeds).square().mean().backward()  # Row t has seen readings 0 to t.
    optimizer.step()

series, speeds = swings(500)
errors = (network(series)[:, 0].detach() - speeds).abs()
at_first, at_last = errors[series.first].mean(), errors[series.last].mean()
print(f"Mean error in radians a step: {at_first:.2f} after one reading, {at_last:.2f} after all")
