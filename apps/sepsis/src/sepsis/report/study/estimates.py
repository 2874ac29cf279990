"""The results of policies as the tables and forest plots of a paper."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from sepsis.policies.advice import USUAL_CARE
from sepsis.report.study.figures import Interval
from sepsis.report.wording import policies as wording
from sepsis.report.wording import variations
from sepsis.report.wording.design import in_lower_case
from sepsis_data.base.privacy import FEWEST
from sepsis_eval.importance import TITLES

Row = Mapping[str, Any]

ENDS = ("value", "low", "high")
UNKNOWN = dict.fromkeys(ENDS)
BANDS = ("under 0.1%", "0.1 to 1%", "1 to 5%", "5 to 20%", "over 20%")
NO_CHANGE = "The same as usual care in the analysed stays."
TOO_WIDE = "The interval is too wide for an estimate to mean anything."
POINTS = "difference from usual care, points"
MOST_PLOTTED = 6  # Contrasts, or policies in a figure that has several rows for each.
ROUNDINGS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)  # Percent.


class Estimates:
    """Shareable results, in percent and percentage points. What tells nothing is left empty.

    Attributes:
        policies: Those that change any judged decision.
        telling: Those of them whose interval is narrow enough to mean something.
        are_shown: If either outcome is of a few patients, any estimate would give their count.
    """

    def __init__(self, results: Mapping[str, Any]) -> None:
        self.results, self.good = results, wording.good_outcome(results)
        design = results["design"]
        self.event = results["outcome"] or "death"
        self.are_shown = results["population"]["events"] is not None and not results.get("withheld")
        rows = results["policies"] if self.are_shown else []
        self.policies = [row for row in rows if not wording.changes_nothing(row)]
        self.telling = [row for row in self.policies if wording.tells(row["difference"])]
        self._labels = dict(
            zip(results["features"]["evaluation"], design["covariates"], strict=True)
        )
        titles = wording.NAMES | {"no-drugs": f"Always {design['first_action']}"}
        naive = results["baselines"] if self.are_shown and not design["is_randomised"] else []
        self.references = [row | {"name": titles[row["name"]]} for row in naive]
        names = {row["name"] for row in self.policies}
        self.pairs = [row for row in results["contrasts"] if {row["first"], row["second"]} <= names]
        has_groups = results["policies"][0] in self.telling
        self.groups = (
            [{**row, **_if_telling(row)} for row in results["subgroups"]] if has_groups else []
        )
        self.varied = variations.by_policy(results) if self.are_shown else {}

    def label(self, feature: str) -> str:
        """In words, where it has any. Near copies come as one, such as "map and sbp"."""
        labels = (self._labels.get(each, each) for each in feature.split(" and "))
        return " and ".join(in_lower_case(each, self.results["design"]) for each in labels)

    def strongest(self, row: Row) -> str:
        """The covariate that a hidden confounder is measured by."""
        return f"the strongest covariate ({self.label(row['sensitivity']['hidden'][0]['feature'])})"

    def tables(self) -> dict[str, pd.DataFrame]:
        """By name. The first four are there even if they are empty."""
        others = {
            "variations": self._variations(),
            "overlap": self._overlap(),
            "balance": self._balance(),
        }
        return {
            "results": self._results(),
            "contrasts": self._contrasts(),
            "subgroups": self._subgroups(),
            "sensitivity": self._sensitivity(),
        } | {name: table for name, table in others.items() if len(table)}

    def forests(self) -> dict[str, dict[str, list[Interval]]]:
        """For each figure that has anything to show, its intervals under their headings."""
        pairs = self.pairs if len(self.pairs) <= MOST_PLOTTED else []
        groups: dict[str, list[Interval]] = {}
        for row in self.groups:
            name = f"{row['group']} (n = {row['stays']:,})"
            groups.setdefault(row["by"], []).extend(_intervals({name: row}))
        figures = {
            "results": {
                "Against usual care": _intervals(_differences(self.policies)),
                "Against each other": _intervals({_pair(row): row for row in pairs}),
                "Naive rules against usual care": _intervals(_differences(self.references), True),
            },
            "subgroups": groups and {**self._overall(), **groups},
            "sensitivity": {
                row["name"]: _intervals(dict(self._variants(row)))
                for row in self.policies[:MOST_PLOTTED]
                if row["sensitivity"]
            },
            "variations": {
                variations.title(policy): _intervals(self._under_changes(policy))
                for policy in list(self.varied)[:MOST_PLOTTED]
            },
        }
        return {
            name: {heading: rows for heading, rows in parts.items() if rows}
            for name, parts in figures.items()
            if any(row.ends for rows in parts.values() for row in rows)
        }

    @property
    def rounding(self) -> float:
        """The finest unit of percent that spans 11 stays."""
        return next(each for each in ROUNDINGS if each * self.results["stays"] >= 100 * FEWEST)

    @property
    def against(self) -> str:
        """What the first policy is compared with in subgroups."""
        return self.groups[0]["against"] or "usual care"

    def _overall(self) -> dict[str, list[Interval]]:
        first = self.policies[0]
        effect = self.results["contrasts"][0] if self.groups[0]["against"] else first["difference"]
        everyone = _intervals({f"All (n = {self.results['stays']:,})": effect})
        return {f"{first['name']} against {self.against}": everyone}

    def _results(self) -> pd.DataFrame:
        usual = self.results["clinicians"] if self.are_shown else UNKNOWN | {"true_value": None}
        rows = [self._result("Usual care (observed)", "comparator", usual)]
        strategies = [row for row in self.results["policies"] if row["name"] != USUAL_CARE]
        for role, each in (("strategy", strategies), ("naive rule", self.references)):
            rows += [self._result(row["name"], role, row) for row in each]
        table = pd.DataFrame(rows)
        return table if usual["true_value"] is not None else table.iloc[:, :-1]

    def _result(self, name: str, role: str, row: Row) -> dict[str, Any]:
        notes = [NO_CHANGE] * wording.changes_nothing(row) + row.get("reasons", [])
        if not self.are_shown:
            row, notes = {}, ["Withheld, as under 11 patients had one of the two outcomes."]
        elif wording.changes_nothing(row):
            row = {"true_value": row["true_value"]}
        difference = row.get("difference", UNKNOWN)
        tells = "difference" not in row or wording.tells(difference)
        notes = notes or [TOO_WIDE] * (not tells)
        return {
            "Strategy": name,
            "Role": role,
            **_cells(f"{self.good}, %", row, tells),
            **_cells(POINTS.capitalize(), difference, tells),
            **self._ratio(row, tells),
            "Verdict": row.get("verdict"),
            "Note": " ".join(notes),
            "Truth in the simulator, %": _scaled(row.get("true_value")),
        }

    def _ratio(self, row: Row, tells: bool) -> dict[str, float | None]:
        ratio = row.get("risk_ratio", UNKNOWN) if tells else UNKNOWN
        return _cells(f"Risk ratio of {self.event}", ratio, tells, 1)

    def _contrasts(self) -> pd.DataFrame:
        def cells(row: Row) -> dict[str, Any]:
            tells = wording.tells(row)
            return {
                "First": row.get("first"),
                "Second": row.get("second"),
                **_cells(f"{self.good}: first less second, points", row, tells),
                **self._ratio(row, tells),
            }

        return pd.DataFrame(map(cells, self.pairs), columns=list(cells(UNKNOWN)))

    def _subgroups(self) -> pd.DataFrame:
        def cells(row: Row) -> dict[str, Any]:
            return {
                "Strategy": self.results["policies"][0]["name"],
                "Against": self.against if self.groups else None,
                **{key.capitalize(): row.get(key) for key in ("by", "group", "stays")},
                **_cells(f"{self.good}: difference, points", row, wording.tells(row)),
                "Note": _note(row, row.get("reasons", [])),
            }

        return pd.DataFrame(map(cells, self.groups), columns=list(cells(UNKNOWN)))

    def _sensitivity(self) -> pd.DataFrame:
        rows = [
            (row["name"], analysis, measure, *(_scaled(found.get(end), scale) for end in ENDS))
            for row in self.policies
            if row["sensitivity"] or wording.tells(row["difference"])
            for analysis, measure, found, scale in self._checks(row)
        ]
        columns = ["Strategy", "Analysis", "Measure", "Estimate", "95% lower", "95% upper"]
        return pd.DataFrame(rows, columns=columns)

    def _variants(self, row: Row) -> Iterator[tuple[str, Row]]:
        """The difference from usual care under other assumptions."""
        yield "Main analysis", row["difference"]
        if len(self.results["policies"]) > 1:
            yield "Allowing for all the strategies at once", row["simultaneous"]
        if found := row["sensitivity"]:
            name = f"With an unrecorded confounder as strong as {self.strongest(row)}"
            yield name, found | {"value": None}

    def _checks(self, row: Row) -> Iterator[tuple[str, str, Row, float]]:
        for analysis, estimate in self._variants(row):
            shown = estimate if wording.tells(estimate) else {**estimate, "value": None}
            yield analysis, f"{self.good}: {POINTS}", shown, 100
        if not wording.tells(row["difference"]):
            return
        found = row["sensitivity"]
        for each in found["hidden"] if found else []:
            analysis = f"Approximately, without one covariate ({self.label(each['feature'])})"
            moved = row["difference"]["value"] + each["shift"]
            yield analysis, f"{self.good}: {POINTS}", {"value": moved}, 100
        if found and row["verdict"] != "undecided":
            analysis = "The unrecorded confounder that would bring the interval to 0"
            measure = f"Times as strong as {self.strongest(row)}"
            yield analysis, measure, {"value": found["times_strongest"]}, 1
            yield analysis, "E-value", {"value": row["diagnostics"]["e_value"]}, 1
        for name, estimate in row["estimates"].items():
            title = "Main analysis" if name == row["estimator"] else TITLES.get(name, name)
            yield title, f"{self.good}, %", estimate, 100

    def _under_changes(self, policy: str) -> dict[str, Row]:
        others = [row for row in self.varied[policy] if not row["is_main_run"]]
        rows = {"Main analysis": variations.main_row(self.results, policy)}
        rows |= {variations.label(row): row for row in others}
        return {
            name: {**_if_telling(row["difference"]), "reasons": row["reasons"]}
            for name, row in rows.items()
        }

    def _variations(self) -> pd.DataFrame:
        """Without their stays: two cohorts may differ by a few."""
        return pd.DataFrame(
            {"Strategy": variations.title(policy), "Change": change}
            | _cells(
                POINTS.capitalize(), UNKNOWN if wording.is_nil(row) else row, wording.tells(row)
            )
            | {"Note": _note(row, row["reasons"])}
            for policy in self.varied
            for change, row in self._under_changes(policy).items()
        )

    def _balance(self) -> pd.DataFrame:
        rows = self.results["balance"] if self.are_shown else []
        cells = [(self.label(row["feature"]), row["before"], row["after"]) for row in rows]
        return pd.DataFrame(cells, columns=["Covariate", "As recorded", "After adjustment"]).round(
            2
        )

    def _overlap(self) -> pd.DataFrame:
        def rounded(share: float | None) -> float | None:
            """An exact share would give away a count."""
            unit = self.rounding
            return None if share is None else round(unit * round(100 * share / unit), 1)

        return pd.DataFrame(
            {
                "Strategy": row["name"],
                "Agreement with recorded decisions, %": rounded(row["diagnostics"]["agreement"]),
                "Effective stays": None if row["ess"] is None else round(row["ess"]),
            }
            | {
                f"Decisions with a usual probability of {band}, %": rounded(share)
                for band, share in zip(BANDS, row["diagnostics"]["overlap"], strict=True)
            }
            for row in self.policies
        )


def _cells(title: str, estimate: Row, tells: bool, scale: float = 100) -> dict[str, float | None]:
    value, low, high = (_scaled(estimate.get(end), scale) for end in ENDS)
    return {
        title: value if tells else None,
        f"{title}: 95% lower": low,
        f"{title}: 95% upper": high,
    }


def _if_telling(estimate: Row) -> Row:
    """Of a part of the stays, or of other ones. The widest limits would give their events."""
    return estimate if wording.tells(estimate) else UNKNOWN


def _note(estimate: Row, reasons: Sequence[str]) -> str:
    if wording.is_nil(estimate):
        return NO_CHANGE
    return " ".join(reasons) or TOO_WIDE * (not wording.tells(estimate))


def _scaled(value: float | None, scale: float = 100) -> float | None:
    """To three decimals, or to two digits if it is smaller, so that no limit loses its sign."""
    if value is None:
        return None
    return round(scale * value, 3) or float(f"{scale * value + 0:.2g}")


def _differences(rows: Sequence[Row]) -> dict[str, Row]:
    return {row["name"]: row["difference"] for row in rows}


def _pair(row: Row) -> str:
    return f"{row['first']} less {row['second']}"


def _intervals(estimates: Mapping[str, Row], is_minor: bool = False) -> list[Interval]:
    rows = []
    for name, each in estimates.items():
        if each["low"] is None or wording.is_nil(each):  # To drop it would flatter the others.
            words = "usual care" if wording.is_nil(each) else "no useful estimate"
            rows.append(Interval(name, words, None, None, None))
            continue
        value = each["value"] if wording.tells(each) else None
        between, ends = wording.points_between(each), (100 * each["low"], 100 * each["high"])
        text = between if value is None else f"{wording.points(value)} ({between})"
        is_narrow = each["high"] - each["low"] < wording.WIDEST_TELLING
        rows.append(Interval(name, text, value and 100 * value, *ends, is_narrow, is_minor))
    return rows
