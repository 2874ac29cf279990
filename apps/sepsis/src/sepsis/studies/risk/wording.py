"""The comparison of risk models, and the validation of one, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from sepsis.report.wording.policies import decimal
from sepsis.results import Results
from sepsis_data.patients.reader import LEARNED_FROM
from sepsis_data.tables.cells import fold

NAMES = {
    "triplet-gcn": "Triplet-GCN",
    "paper-gcn": "Triplet-GCN, the paper's",
    "knn": "Nearest neighbours",
    "svm": "SVM",
    "xgboost": "XGBoost",
    "random-forest": "Random forest",
    "logistic-regression": "Logistic regression",
}
SHARES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "accuracy": "Accuracy",
}
MEASURES = {
    "auc": "AUC",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "observed_over_expected": "Observed over expected",
    "brier": "Brier score",
    **{name: SHARES[name] for name in ("sensitivity", "specificity", "ppv", "npv")},
}
ENOUGH = 100  # Of each class, for a validation (Collins, Ogundimu and Altman 2016).
VERDICTS = {
    "better": "It does worse than {}",
    "worse": "It does better than {}",
    "undecided": "These data cannot tell it from {}",
}


def names(protocol: Mapping[str, Any]) -> dict[str, str]:
    """What a reader calls each model, so that our extension is not taken for the paper's."""
    return NAMES | ({"triplet-gcn": "Triplet-GCN, extended"} if protocol["extended"] else {})


def signed(difference: float) -> str:
    return f"{round(difference, 3) + 0:+.3f}".replace("-", "\N{MINUS SIGN}")


def span(estimate: Mapping[str, float]) -> str:
    return f"{decimal(estimate['low'])} to {decimal(estimate['high'])}"


class RiskResults(Results):
    @property
    def table(self) -> pd.DataFrame:
        """For each model's `name`, the `value`, `low` and `high` of its test AUC."""
        return pd.DataFrame({"name": row["name"], **row["auc"]} for row in self.content["models"])

    def summary(self) -> str:
        results = self.content
        width = max(len(row["name"]) for row in results["models"])
        lines = [f"Test AUC over {results['protocol']['splits']} splits, with 95% intervals:"]
        lines += [
            f"  {row['name'].ljust(width)}  {decimal(row['auc']['value'])} ({span(row['auc'])})"
            for row in results["models"]
        ]
        return "\n".join(lines)


class ValidationResults(Results):
    """A saved risk model on other patients."""

    @property
    def table(self) -> pd.DataFrame:
        """For each measure's `name`, its `value`, `low` and `high`. What is undefined is NaN."""
        rows = [self.content[name] for name in MEASURES]
        return pd.DataFrame(rows, pd.Index(list(MEASURES), name="name"), dtype=float).reset_index()

    def summary(self) -> str:
        results, width = self.content, max(map(len, MEASURES.values()))
        data = results["data"]
        lines = [
            f"On {data['stays']:,} stays, {data['cases']:,} of them cases, with 95% intervals:"
        ]
        lines += [f"  {title.ljust(width)}  {shown(results[n])}" for n, title in MEASURES.items()]
        return "\n".join([*lines, *findings(results), *caveats(results)])


def shown(estimate: Mapping[str, Any]) -> str:
    text = "not shown" if estimate["value"] is None else decimal(estimate["value"])
    text += "" if estimate["low"] is None else f" ({span(estimate)})"
    return text.replace("-", "\N{MINUS SIGN}")


def findings(results: Mapping[str, Any]) -> list[str]:
    """What a validation's intervals show, and no more."""
    level = {
        "above": "Its risks are too low on average.",
        "below": "Its risks are too high on average.",
    }.get(_side(results["calibration_intercept"], 0))
    spread = {
        "above": "Its risks differ too little from patient to patient.",
        "below": "Its risks differ too much from patient to patient.",
    }.get(_side(results["calibration_slope"], 1))
    lines = [*filter(None, (level, spread))] or ["These data do not show that its risks are off."]
    if _side(results["auc"], 0.5) != "above":
        lines.insert(0, "These data do not show that it predicts better than chance.")
    return [*lines, _usefulness(results["useful_thresholds"])]


def caveats(results: Mapping[str, Any]) -> list[str]:
    data, lines = results["data"], []
    if fold(results["predicts"]) != fold(data["label"]):
        lines.append(
            f"The model learned to predict “{results['predicts']}”, and is judged here against "
            f"“{data['label']}”."
        )
    if not results["is_overlap_checked"]:
        lines.append(
            "This copy of the run has no record of its patients, so any that it learned from may "
            "be among these, and would flatter it."
        )
    if LEARNED_FROM in data["excluded"]:
        count = data["excluded"][LEARNED_FROM]
        stays = "a few stays" if count is None else f"{count:,} stays"
        lines.append(f"Left out, as the model learned from their patients: {stays}.")
    if data["moment"] == "onset":
        lines.append(
            "Controls were drawn as for the model. Calibration, PPV, NPV and net benefit hold for "
            "that share of cases, and not for a ward's."
        )
    if min(data["cases"], data["stays"] - data["cases"]) < ENOUGH:
        lines.append(
            f"With under {ENOUGH} cases or under {ENOUGH} others, calibration is imprecise."
        )
    if names := results["unmeasured"]:
        lines.append(f"Nobody has a value for these, so they were imputed: {', '.join(names)}.")
    return lines


def _side(estimate: Mapping[str, Any], ideal: float) -> str:
    if estimate["low"] is None:
        return ""
    return "above" if estimate["low"] > ideal else "below" if estimate["high"] < ideal else ""


def _usefulness(thresholds: Sequence[float]) -> str:
    if not thresholds:
        return "At no threshold is it shown to beat both treating everyone and treating no one."
    where = " to ".join(f"{each:.0%}" for each in dict.fromkeys([thresholds[0], thresholds[-1]]))
    return f"It beats both treating everyone and treating no one at a threshold of {where}."
