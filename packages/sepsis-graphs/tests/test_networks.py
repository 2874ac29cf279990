from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Batch

from sepsis_data.trajectories import Trajectories
from sepsis_graphs.gatv2 import SnapshotGATv2
from sepsis_graphs.graph import ENDS, HAS, NEXT, OF, TERMINAL, snapshots, trajectory_graph
from sepsis_graphs.sage import SnapshotSAGE

NETWORKS = [SnapshotSAGE, SnapshotGATv2]


def random_stays(lengths, n_static=2):
    torch.manual_seed(0)
    return Trajectories.of(
        torch.randn(sum(lengths), 3).double(),
        torch.randint(-1, 4, (sum(lengths),)),
        torch.tensor(lengths, dtype=torch.long),
        4,
        static=torch.randn(len(lengths), n_static).double(),
    )


def random_network(kind, n_static=2, width=5, depth=1):
    network = kind(3, n_static, 4, width, depth, 6).double()
    for weight in network.parameters():  # PyG starts some biases at zero, which would hide them.
        weight.data.normal_(std=0.5)
    return network


def assert_equal_to_pyg(network, stays):
    weights = [each for each in network.parameters() if each.requires_grad]
    ours, pyg = network(stays), network.on_graphs(Batch.from_data_list(snapshots(stays)))
    direction = torch.randn_like(ours)
    torch.testing.assert_close(ours, pyg)
    torch.testing.assert_close(network.last(stays), pyg[stays.last])
    torch.testing.assert_close(*(torch.autograd.grad(z, weights, direction) for z in (ours, pyg)))


def test_a_stay_written_out_by_hand():
    stays = Trajectories.of(
        torch.tensor([[9.0], [10.0], [11.0], [12.0]]),
        torch.tensor([0, 2, 0, 1]),
        torch.tensor([1, 3]),
        3,
        survived=torch.tensor([1, 0]),
        static=torch.tensor([[50.0], [70.0]]),
    )
    graph = trajectory_graph(stays, 1)
    assert graph.validate()
    nodes = {kind: x.flatten().tolist() for kind, x in graph.x_dict.items()}
    assert nodes == {"patient": [70], "timestep": [10, 11, 12], "terminal": [-1]}
    assert {kind: index.tolist() for kind, index in graph.edge_index_dict.items()} == {
        HAS: [[0, 0, 0], [0, 1, 2]],
        OF: [[0, 1, 2], [0, 0, 0]],
        NEXT: [[0, 1], [1, 2]],
        ENDS: [[2], [0]],
    }
    assert graph[NEXT].edge_attr.tolist() == [[0, 0, 1], [1, 0, 0]]
    assert graph[ENDS].edge_attr.tolist() == [[0, 1, 0]]
    assert [each["timestep"].num_nodes for each in snapshots(stays)] == [1, 1, 2, 3]
    assert all(TERMINAL not in each.node_types for each in snapshots(stays))


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("depth", [1, 2, 3])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.integers(0, 2), st.integers(1, 9))
def test_outputs_and_gradients_equal_pygs(kind, depth, lengths, n_static, width):
    stays = random_stays(lengths, n_static)
    assert_equal_to_pyg(random_network(kind, n_static, width, depth), stays)


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_deep_stack_in_repeated_chunks_equals_pygs(kind, monkeypatch):
    monkeypatch.setattr("sepsis_graphs.network.NODES_KEPT", 0)
    stays, network = random_stays([6, 2, 19]), random_network(kind, depth=4)
    network.nodes_at_once = 7
    assert_equal_to_pyg(network, stays)


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_an_empty_batch_gives_every_weight_a_gradient(kind, depth):
    network = random_network(kind, depth=depth)
    network(random_stays([])).sum().backward()
    assert all((w.grad == 0).all() for w in network.parameters() if w.requires_grad)


def test_attention_survives_extreme_scores():
    stays = random_stays([30, 4])
    stays = replace(stays, observations=stays.observations * 1000)
    assert_equal_to_pyg(random_network(SnapshotGATv2), stays)


@pytest.mark.parametrize(("kind", "sees_actions"), [(SnapshotSAGE, False), (SnapshotGATv2, True)])
def test_who_sees_actions(kind, sees_actions):
    stays, network = random_stays([5]), random_network(kind)
    other = replace(stays, actions=(stays.actions + 1) % 4)
    assert torch.allclose(network(stays), network(other)) != sees_actions
