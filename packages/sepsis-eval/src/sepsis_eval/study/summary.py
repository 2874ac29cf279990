"""The study's tables."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from sepsis_eval.headline import HEADLINE

WORTH_FINDING = 0.02  # A true difference in survival.


def summarise(results: Iterable[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """From what `run` gave for any units: tables of "estimators", "kinds" and "policies".

    The first has a row for each world and estimator. The others are of the headline, for each
    world and kind of policy, and for each world and policy. Every figure is of the difference from
    the clinicians. `coverage` and `width` are of the intervals that were shown, and `power` is the
    share of right verdicts where the truth is 2 points or more from 0. `barred` is the share that
    could get no verdict. Their wide intervals count, and their estimates too unless undefined.
    """
    trials = pd.concat(results, ignore_index=True)
    truth = trials["true_value"] - trials["true_clinicians"]
    better, worse = trials["low"] > 0, trials["high"] < 0
    is_right = better & (truth > 0) | worse & (truth < 0)
    trials = trials.assign(
        truth=truth,
        error=trials["value"] - truth,
        covered=truth.between(trials["low"], trials["high"]).where(trials["low"].notna()),
        width=trials["high"] - trials["low"],
        better=better,
        worse=worse,
        false=(better | worse) & ~is_right,
        found=is_right.where(truth.abs() >= WORTH_FINDING),
        in_range=truth.between(trials["sensitivity_low"], trials["sensitivity_high"]),
    )
    headline = trials[trials["estimator"] == HEADLINE]
    return {
        "estimators": _table(trials, "estimator", _of_estimator),
        "kinds": _table(headline, "kind", lambda rows: rows[["in_range"]].mean().to_dict()),
        "policies": _table(headline, "policy", _of_policy),
    }


def _table(trials: pd.DataFrame, key: str, figures: Callable[[pd.DataFrame], dict]) -> pd.DataFrame:
    groups = trials.groupby(["world", key], sort=False)
    return pd.DataFrame(
        [
            {"world": world, key: name, **_accuracy(rows), **figures(rows)}
            for (world, name), rows in groups
        ]
    )


def _accuracy(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "fits": rows["fit"].nunique(),
        "logs": rows.groupby(["fit", "log"]).ngroups,
        "bias": rows["error"].mean(),
        "rmse": _rmse(rows["error"]),
        "coverage": rows["covered"].astype(float).mean(),
        "width": rows["width"].mean(),
        "false_verdicts": rows["false"].mean(),
        "power": rows["found"].astype(float).mean(),
    }


def _of_estimator(rows: pd.DataFrame) -> dict[str, Any]:
    logs, policies = rows.groupby(["fit", "log"]), rows.groupby("policy")
    spearman = [log[["value", "truth"]].corr("spearman").iloc[0, 1] for _, log in logs]
    errors = policies["error"].agg(_rmse).dropna()
    return {
        "rank_correlation": pd.Series(spearman).mean(),
        "barred": rows["barred"].astype(float).mean(),
        "shown": rows["low"].notna().mean(),
        "worst_policy": errors.idxmax() if len(errors) else None,
        "worst_rmse": errors.max(),
        "least_coverage": policies["covered"].mean().astype(float).min(),
    }


def _of_policy(rows: pd.DataFrame) -> dict[str, float]:
    return rows[["truth", "value", "better", "worse", "in_range"]].mean().to_dict()


def _rmse(errors: pd.Series) -> float:
    return (errors**2).mean() ** 0.5
