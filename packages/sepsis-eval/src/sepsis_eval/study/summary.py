"""The study's tables."""

from collections.abc import Callable, Iterable

import pandas as pd

from sepsis_eval.panel import HEADLINE

SUPPORTED = 0.01  # The least effective sample size of a well-supported policy, over the stays.


def summarise(results: Iterable[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """From what `run` gave for any units: a table of "estimators" and one of "policies".

    The first has a row for each world and estimator. `false_verdicts` treats each policy as if it
    had been judged alone, and `optimum_better` allows for all of them: the stricter way for each.
    The second has a row for each world and policy, by the headline estimate.
    """
    trials = pd.concat(results, ignore_index=True)
    error, gain = (
        trials["value"] - trials["true_value"],
        trials["true_value"] - trials["true_clinicians"],
    )
    better, worse = trials["verdict"] == "better", trials["verdict"] == "worse"
    trials = trials.assign(
        error=error,
        covered=trials["true_value"].between(trials["low"], trials["high"]),
        width=trials["high"] - trials["low"],
        better=better,
        worse=worse,
        false=better & (gain <= 0) | worse & (gain >= 0),
        joint_verdict=trials["joint_verdict"].fillna(trials["verdict"]),
    )
    headline = trials[trials["estimator"] == HEADLINE]
    return {
        "estimators": _table(trials, "estimator", _of_estimator),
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
        "rmse": _rmse(rows),
        "coverage": rows["covered"].mean(),
        "width": rows["width"].mean(),
        "false_verdicts": rows["false"].mean(),
    }


def _of_estimator(rows: pd.DataFrame) -> dict[str, float]:
    logs = rows.groupby(["fit", "log"])
    spearman = [log[["value", "true_value"]].corr("spearman").iloc[0, 1] for _, log in logs]
    return {
        "supported_rmse": _rmse(rows[rows["ess"] >= SUPPORTED * rows["stays"]]),
        "rank_correlation": pd.Series(spearman).fillna(0).mean(),
        "optimum_better": (
            rows.loc[rows["policy"].isin(["optimal", "protocol"]), "joint_verdict"] == "better"
        ).mean(),
    }


def _of_policy(rows: pd.DataFrame) -> dict[str, float]:
    means = rows[["true_value", "value", "better", "worse"]].mean()
    return {**means, "ess": rows["ess"].median(), "e_value": rows["e_value"].median()}


def _rmse(rows: pd.DataFrame) -> float:
    return (rows["error"] ** 2).mean() ** 0.5
