"""DoubleML's side of trials.py. Runs in the peer's environment."""

import json
import sys
import time

import numpy as np
from doubleml import DoubleMLData, DoubleMLIRM
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

threads, *paths = sys.argv[1:]
MODELS = {
    "logistic": LogisticRegression(C=0.1, max_iter=1000),
    "boosted": LGBMClassifier(
        learning_rate=0.05, num_leaves=8, min_child_samples=50, n_jobs=int(threads), verbose=-1
    ),
}


def estimate(log, model):
    np.random.seed(0)  # noqa: NPY002  DoubleML draws its folds from the global generator.
    start = time.perf_counter()
    data = DoubleMLData.from_arrays(log["x"].astype(float), log["y"], log["d"])
    chances = DummyClassifier() if log["is_stated"] else model
    fit = DoubleMLIRM(data, ml_g=model, ml_m=chances, n_folds=5, normalize_ipw=True).fit()
    low, high = fit.confint().to_numpy()[0]
    return {"value": fit.coef[0], "low": low, "high": high, "seconds": time.perf_counter() - start}


logs = (np.load(path) for path in paths)
print(json.dumps([{name: estimate(log, each) for name, each in MODELS.items()} for log in logs]))
