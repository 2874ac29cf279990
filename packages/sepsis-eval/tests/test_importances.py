import numpy as np
import pandas as pd
import pytest

from sepsis_eval.analyses.importances import Importances


def test_each_models_planted_feature_leads_and_a_constant_model_is_left_out():
    states = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 4)), columns=list("abcd"))
    models = [*((states[name] > 0).to_numpy(dtype=int) for name in "aab"), np.zeros(800, int)]
    found = Importances.of(states, np.arange(800) // 4, models, 2, trees=10)
    assert found.by_model.idxmax().tolist() == ["a", "a", "b"]
    assert (found.scores["auc"][:3] > 0.98).all()
    summary = found.summary()
    assert summary.index[:2].tolist() == ["a", "b"]
    assert summary.loc["a", "low"] < 0.1 < 0.8 < summary.loc["a", "high"]
    assert summary.loc["a", "best_rank"] == 1 < summary.loc["a", "worst_rank"]


def test_stability_by_hand():
    shares = pd.DataFrame({0: [4, 3, 2, 1], 1: [4, 3, 1, 2], 2: [1, 2, 3, 4]}) / 10
    expected = {"mean": (0.8 - 1 - 0.8) / 3, "least": -1, "top": 2, "in_common": 2 / 3}
    assert Importances(shares, pd.DataFrame()).stability() == pytest.approx(expected)
    assert Importances(shares[[0]], pd.DataFrame()).stability() is None
