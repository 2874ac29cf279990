"""A saved model on other patients: its results, report and study."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from sepsis.report import RESULTS, render
from sepsis.report.sharing import shareable, whole
from sepsis.running.folder import MANIFEST
from sepsis.studies.risk import figures, own_patients, study, wording
from sepsis.studies.risk.model import RiskModel, unmeasured
from sepsis.studies.risk.results import FORMAT, described
from sepsis.tables import records
from sepsis_data.base.console import console
from sepsis_data.base.errors import InputError
from sepsis_data.base.privacy import twofold
from sepsis_data.base.small_cells import hides_a_few
from sepsis_data.files import atomic, read_json, reading, require_vacant
from sepsis_data.patients import PatientTable, load_others, load_patients
from sepsis_data.patients.origins import Data
from sepsis_data.patients.reader import fingerprint
from sepsis_data.simulators import SIMULATORS
from sepsis_eval.classification.validation import Validation


def validate(
    model: RiskModel, data: Data, out: Path | None, options: Mapping[str, Any]
) -> wording.ValidationResults:
    if out is not None:
        require_vacant(out)
    console.print("Validating the model")
    if not (is_checked := (model.run / own_patients.RECORD).exists()):
        _refuse_its_own_table(model, data)
    is_known = partial(own_patients.learned_from, model.run)
    table = load_others(data, model.options, model.schema, is_known, **options)
    model.require_units(table.values, options)
    is_simulated = isinstance(data, str) and data in SIMULATORS
    results = {
        "format": FORMAT,
        "data": described(table, replace(model.options, **options), model)
        | {"simulated": is_simulated},
        "predicts": model.schema.label,
        "is_overlap_checked": is_checked,
        "development": _development(model.run),
        "threshold": model.decision.threshold,
        **_performance(model, table),
        "shifts": twofold(_shifts, model, table),
        "unmeasured": unmeasured(table.values),
    }
    if out is not None:
        with atomic(out) as draft:
            render(draft, "risk/validation.html", results, words=wording, draw=figures)
            study.write_validation(draft, shareable(results))
    return wording.ValidationResults(whole(results))


def _performance(model: RiskModel, table: PatientTable) -> dict[str, Any]:
    risks = model.risks(table.values)
    found = Validation(risks, table.labels, table.patients, model.decision.threshold)
    measures = twofold(lambda: {name: each.to_json() for name, each in found.measures().items()})
    decisions = twofold(lambda: records(found.decision_curve()))
    return {
        **{
            n: replace(measures, shared=measures.shared[n], whole=e)
            for n, e in measures.whole.items()
        },
        "curves": twofold(lambda: {name: records(each) for name, each in found.curves().items()}),
        "decision_curve": decisions,
        "useful_thresholds": _useful_thresholds(decisions.whole),
    }


def _useful_thresholds(curve: Sequence[Mapping[str, Any]]) -> list[float]:
    """The longest run of them at which the model beats both ways of doing without it."""
    runs = groupby(curve, lambda point: point["low"] > 0 and point["lead_low"] > 0)
    return max(([p["threshold"] for p in run] for leads, run in runs if leads), key=len, default=[])


def _shifts(model: RiskModel, table: PatientTable) -> list[dict[str, Any]]:
    """Each number's mean here less that in development, in its SDs there. The largest is first."""
    rows: list[dict[str, Any]] = []
    for name, scale in model.coding.numeric.items():
        known = table.values[name].dropna()
        by_patient = known.groupby(table.patients[known.index]).mean().to_numpy(float)
        if not hides_a_few(by_patient):
            shift = float(scale(known.to_numpy(float)).mean())
            rows.append({"feature": name, "shift": round(shift, 2) + 0.0})
    return sorted(rows, key=lambda row: -abs(row["shift"]))


def _development(run: Path) -> dict[str, Any] | None:
    """What the run reported of its patients and of its test AUC."""
    if not (run / RESULTS).exists():
        return None
    with reading(run / RESULTS):
        results = read_json(run / RESULTS, FORMAT)
        counts = {name: int(results["data"][name]) for name in ("stays", "cases")}
        auc = {end: float(results["models"][0]["auc"][end]) for end in ("value", "low", "high")}
    return counts | {"auc": auc}


def _refuse_its_own_table(model: RiskModel, data: Data) -> None:
    """A copy that was shared has no record of its patients, but it has a digest of them all."""
    is_own = False
    with suppress(InputError), reading(path := model.run / MANIFEST), console.capture():
        stored = read_json(path, FORMAT)
        table = load_patients(data, model.options, stored["recipe"]["seed"])
        is_own = fingerprint(table) == stored["data"]
    if is_own:
        raise InputError("The model learned from all these patients. Validate it on others.")
