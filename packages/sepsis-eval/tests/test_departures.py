import pandas as pd
import torch

from sepsis_data.trajectories import Trajectories
from sepsis_eval.departures import departures


def test_by_hand_with_a_small_group_withheld():
    actions = torch.tensor([0] * 6 + [2] * 3 + [3] * 3 + [-1] + [0] * 10)
    log = Trajectories.of(torch.zeros(23, 1), actions, torch.ones(23).long(), 4)
    policy = log.one_hot(torch.full((23,), 2))
    groups = pd.Series(["large"] * 13 + ["small"] * 10)
    table = departures(policy, 1 - policy, log, groups, {"fluid": 2, "vasopressor": 2})
    assert table.to_dict("index") == {
        "large": {
            "patients": 12, "decisions": 12, "followed": 3, "agreement": 0.25, "rare": 1,
            "more_fluid": 0.5, "less_fluid": 0, "more_vasopressor": 0, "less_vasopressor": 0.25,
        }
    }  # fmt: skip
