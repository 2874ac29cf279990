"""The tables of mimic_sepsis, the AI Clinician and its CMU port, as plain tables."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pandas as pd
import yaml

from sepsis_data.errors import InputError
from sepsis_data.tables import cells, repairs, roles
from sepsis_data.tables.cells import fold
from sepsis_data.tables.frames import read_frame
from sepsis_data.tables.options import TableOptions
from sepsis_data.tables.table import Table

COLUMNS = yaml.safe_load((files("sepsis_data.tables") / "published.yaml").read_bytes())
OURS = {fold(theirs): ours[0] for theirs, ours in COLUMNS["features"].items()}
UNITS = {ours[0]: ours[1] for ours in COLUMNS["features"].values() if len(ours) > 1}
DOSE_UNITS = {dose: UNITS[f"previous_{dose}"] for dose in roles.DOSES}
OUTCOMES = [name for names in COLUMNS["outcomes"].values() for name in names]
PREFIX = re.compile(r"^[moar]:\s*", re.IGNORECASE)
CMU, MICROSOFT = "ai-clinician-cmu", "mimic_sepsis"
STATIC = ["gender", "age", "readmission"]

FILLED_IN = (
    "The pipeline that made this table filled gaps from later rows and from other patients, and "
    "left out some stays by their outcome. Neither can be undone, so results may be flattered."
)
BY_STAY = "The table has no patient id, so one patient's stays may fall on both sides of a split."
SCALED = "The table's features were standardised over all of its stays, and have no clinical units."
SAME_WINDOW = (
    "Each state is paired with the dose of its own window, so it shows that dose's effect."
)


def recognise(frame: pd.DataFrame) -> str | None:
    """The pipeline that wrote these columns, if any."""
    names = set(map(fold, frame.columns))
    if (
        names & {"traj", "m:icustayid"}
        and "step" in names
        and names & {"o:hr", "o:sofa", "a:action"}
    ):
        return MICROSOFT
    if not {"bloc", "icustayid", "max_dose_vaso"} <= names:
        return None
    return (
        CMU if "input_step" in names else MICROSOFT if "presumed_onset" in names else "ai-clinician"
    )


def translate(
    frame: pd.DataFrame, source: str, options: TableOptions, folder: Path | None, for_advice: bool
) -> Table:
    """The table with our names, units and roles. Its `folder` may hold the CMU port's stay list."""
    frame = _renamed(frame)
    options = _with_our_names(options)
    is_scaled = repairs.is_scaled(frame)
    frame = repairs.unscaled_flags(frame) if is_scaled else repairs.in_our_units(frame)
    step_hours = _step_hours(frame, source, options.step_hours)
    options = replace(
        options,
        stay=options.stay or _first(frame, "icustayid", "traj"),
        step=options.step or _first(frame, "bloc", "step"),
        step_hours=step_hours,
        alignment=options.alignment or "next-window",
    )
    if (seconds := _first(frame, "charttime")) and not (_first(frame, "bloc") or options.time):
        # `step` only counts rows, so it takes the time to show a skipped window.
        if frame[seconds].dtype.kind in "iuf":
            frame[seconds] = frame[seconds] / 3600
        frame, options = frame.rename(columns={seconds: "hours"}), replace(options, time="hours")
    keys = roles.assign_keys(frame.columns, options)
    stay = frame[keys["stay"]] = cells.to_ids(frame[keys["stay"]])
    if options.alignment == "next-window" and not is_scaled:
        frame = repairs.with_right_sofa(frame, step_hours, every_row=source == CMU)
    exclusions = {}
    if not for_advice:
        frame, options = _with_outcome(frame, stay, options)
        exclusions = _exclusions(frame, stay, options, folder if source == CMU else None, source)
    frame, options, has_grid = _with_treatment(frame, options)
    if options.alignment == "same-window":
        frame = repairs.with_doses_delayed(frame, stay, frame[keys["step"]])
    used = [name for role in roles.ROLES if (name := getattr(options, role))]
    spare = [*COLUMNS["unused"], COLUMNS["delay"], *OUTCOMES, "charttime", "timestep", "reward"]
    spare = [
        name for name in roles.find(frame, spare) if not roles.find([*used, *options.keep], [name])
    ]
    frame = frame.drop(columns=spare)
    wanted = [*options.keep, *options.ignore, *(options.features or []), *(options.static or [])]
    has_patients = roles.assign(frame.columns, options, ["patient"], strict=False)
    caveats = {FILLED_IN: True, BY_STAY: not has_patients, SCALED: is_scaled}
    caveats[SAME_WINDOW] = options.alignment == "same-window"
    return Table(
        frame,
        options if options.static is not None else replace(options, static=STATIC),
        source=f"{source}-scaled" if is_scaled else source,
        units={} if is_scaled else UNITS | DOSE_UNITS,
        groups=[] if roles.find(wanted, ["elixhauser"]) else roles.find(frame, ["elixhauser"]),
        exclusions=exclusions,
        caveats=[caveat for caveat, applies in caveats.items() if applies],
        action_grid=dict.fromkeys(roles.DOSES, 5) if has_grid else {},
    )


def _our_name(name: str) -> str:
    bare = PREFIX.sub("", name)
    return OURS.get(fold(bare), fold(bare) if fold(bare) in ("action", "reward") else bare)


def _renamed(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with our features first, in our order, and as numbers."""
    ours = frame.rename(columns=_our_name)
    if (clash := ours.columns.duplicated(keep=False)).any():
        raise InputError(f"Columns {', '.join(frame.columns[clash])} mean the same. Remove one.")
    known = [name for name in dict.fromkeys(OURS.values()) if name in ours]
    theirs = dict(zip(ours.columns, frame.columns, strict=True))
    features = pd.DataFrame(
        {name: cells.numbers(frame[theirs[name]]) for name in known}, copy=False
    )
    return pd.concat([features, ours.drop(columns=known)], axis="columns")


def _with_our_names(options: TableOptions) -> TableOptions:
    """Options may name a column either way."""
    changes = {role: _our_name(name) for role in roles.ROLES if (name := getattr(options, role))}
    lists = {
        option: list(map(_our_name, names))
        for option in ("features", "static", "categorical", "ignore", "keep")
        if (names := getattr(options, option))
    }
    return TableOptions.from_settings(vars(options) | changes | lists)


def _first(frame: pd.DataFrame, *names: str) -> str | None:
    return next(iter(roles.find(frame, names)), None)


def _step_hours(frame: pd.DataFrame, source: str, asked: float | None) -> float:
    """Four hours, unless the CMU port was run at another resolution."""
    hours = (asked or 4.0) if source == CMU else 4.0
    if source == CMU and len(names := roles.find(frame, ["icustayid", "timestep", "bloc"])) == 3:
        gaps = frame[names[1:]].apply(cells.numbers).groupby(frame[names[0]]).diff()
        measured = round((gaps[names[1]] / gaps[names[2]]).dropna().median() / 3600, 2)
        hours = float(measured) if 0.01 <= measured <= 720 else hours
    if asked and asked != hours:
        raise InputError(f"Its steps last {hours:g} hours, so `step_hours` cannot be {asked:g}.")
    return hours


def _with_outcome(
    frame: pd.DataFrame, stay: pd.Series, options: TableOptions
) -> tuple[pd.DataFrame, TableOptions]:
    if options.died:
        return frame, options
    known = {o: name for o, names in COLUMNS["outcomes"].items() if (name := _first(frame, *names))}
    if not known and "reward" in frame:
        frame, known = frame.assign(died=repairs.deaths(frame["reward"], stay)), {"48h": "died"}
    outcome = options.outcome or next(iter(known), None)
    if outcome and outcome not in known:
        choices = ", ".join(known) or "none, so set `died`"
        raise InputError(f"It cannot tell the outcome {outcome}. It has: {choices}.")
    return frame, replace(options, outcome=outcome, died=known.get(outcome))


def _with_treatment(
    frame: pd.DataFrame, options: TableOptions
) -> tuple[pd.DataFrame, TableOptions, bool]:
    """Also whether the treatment is a ready action on the 5 x 5 grid."""
    has_action = options.action or "action" in frame
    if has_action and not (options.fluid or options.vasopressor):
        if options.action not in (None, "action"):
            return frame, options, False
        frame = frame.assign(action=repairs.actions(frame["action"]))
        return frame, replace(options, n_actions=25), True
    sources = {dose: getattr(options, dose) or f"previous_{dose}" for dose in roles.DOSES}
    doses = {
        dose: frame[name]
        for dose, name in sources.items()
        if name in OURS.values() and name in frame
    }
    frame = frame.drop(columns=roles.find(frame, ["action"])).assign(**doses)
    return frame, TableOptions.from_settings(vars(options) | {dose: dose for dose in doses}), False


def _exclusions(
    frame: pd.DataFrame, stay: pd.Series, options: TableOptions, folder: Path | None, source: str
) -> dict[str, pd.Series]:
    rules = {}
    # The CMU port writes every stay with a suspected infection, and lists the septic ones apart.
    if folder and (listing := folder / "sepsis_cohort.csv").exists():
        listed = read_frame(listing, ids=["icustayid"])
        ids = listed[roles.require(listed.columns, ["icustayid"], listing.name)[0]]
        rules[f"not listed in {listing.name}"] = stay[~stay.isin(ids)]
    elif source == CMU and "sofa" in frame:
        rules["SOFA never reaches 2"] = stay[frame["sofa"].groupby(stay).transform("max") < 2]
    if options.exclude_early_death:
        needed = [*COLUMNS["outcomes"]["48h"], COLUMNS["delay"]]
        died, delay = roles.require(frame.columns, needed, "exclude_early_death")
        is_early = (roles.deaths(frame[died]) == 1) & (cells.numbers(frame[delay]) < 24)
        rules["died during or just after the record"] = stay[is_early]
    return rules
