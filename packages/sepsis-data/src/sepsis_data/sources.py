"""Any data as a cohort: a database's folder, a cohort folder, a table or a simulator's name."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self, TypeVar

from sepsis_data import databases
from sepsis_data.cohort import MANIFEST, TABLES, Cohort
from sepsis_data.console import console
from sepsis_data.databases import DatabaseOptions
from sepsis_data.errors import InputError
from sepsis_data.simulators import SIMULATORS, load_simulator
from sepsis_data.tables import TableOptions, read_table

LARGEST_HASHED = 2**28  # Bytes. A larger file is known by its size and time of change.

Options = TypeVar("Options")


@dataclass(frozen=True, kw_only=True)
class SimulatorOptions:
    """How a simulator logs a cohort.

    Args:
        episodes: The number of simulated stays.
        noise: The SD of the noise on simulated observations.
        seed: Of the simulation.
    """

    episodes: int | None = None
    noise: float | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class CohortOptions(SimulatorOptions, TableOptions, DatabaseOptions):
    """How a cohort is built. Each kind of source takes the options that concern it."""

    def __post_init__(self) -> None:
        TableOptions.__post_init__(self)
        DatabaseOptions.__post_init__(self)

    @property
    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = asdict(CohortOptions())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def reading_like(self, source: str, settings: Mapping[str, Any], data: str | Path) -> Self:
        """These options on top of another cohort's, if `data` is of the same kind as its source."""
        built_from = kind_of_source(source)
        if built_from == "simulator" and str(data) != source:
            return self
        return self.from_settings({**settings, **self.chosen}) if built_from == kind(data) else self


def kind(data: str | Path) -> str:
    """One of "simulator", "cohort", "database" and "table"."""
    path = Path(data)
    # A folder that was named after the simulator it came from may hold another cohort.
    if (path / MANIFEST).exists():
        return "cohort"
    if str(data) in SIMULATORS:
        return "simulator"
    if not path.exists():
        raise InputError(
            f"{data} is not a file, a folder or a simulator ({', '.join(SIMULATORS)})."
        )
    return "database" if path.is_dir() else "table"


def kind_of_source(source: str) -> str:
    """The kind of data that a cohort with this `source` was built from."""
    from sepsis_data.databases.mapping import SOURCES

    return "simulator" if source in SIMULATORS else "database" if source in SOURCES else "table"


def load_cohort(
    data: str | Path, options: CohortOptions | None = None, *, for_advice: bool = False
) -> Cohort:
    """With `for_advice`, a table needs no outcome and loses no row."""
    options, data_kind = options or CohortOptions(), kind(data)
    if data_kind == "cohort":
        cohort = Cohort.load(data)
        used = [
            name for name, value in options.chosen.items() if cohort.settings.get(name) == value
        ]
    elif data_kind == "simulator":
        cohort = load_simulator(str(data), options.noise).log(options.episodes, options.seed)
        used = _names(SimulatorOptions)
    elif data_kind == "database":
        cohort = databases.build_cohort(data, _only(DatabaseOptions, options))
        used = _names(DatabaseOptions)
    else:
        cohort = read_table(data, _only(TableOptions, options), for_advice=for_advice)
        used = _names(TableOptions)
    if unused := [name for name in options.chosen if name not in used]:
        console.print(f"{data} is a {data_kind}, so this has no effect on it: {', '.join(unused)}.")
    return cohort


def fingerprint(data: str | Path, options: CohortOptions) -> str:
    """A digest that changes when the files behind a cohort do, but not when they move."""
    data_kind, digest = kind(data), hashlib.sha256()
    if data_kind == "simulator":
        return str(data)
    if data_kind == "cohort":
        paths = [Path(data) / MANIFEST, *(Path(data) / f"{name}.parquet" for name in TABLES)]
    else:
        paths = databases.source_files(data) if data_kind == "database" else [Path(data)]
    if isinstance(options.mapping, str):
        paths.append(Path(options.mapping))
    for path in filter(Path.is_file, paths):
        status = path.stat()
        is_large = status.st_size > LARGEST_HASHED
        digest.update(
            b"%d %d" % (status.st_size, status.st_mtime) if is_large else path.read_bytes()
        )
    return digest.hexdigest()


def _names(options_class: Any) -> list[str]:
    return [each.name for each in fields(options_class)]


def _only(options_class: type[Options], options: CohortOptions) -> Options:
    return options_class(**{name: getattr(options, name) for name in _names(options_class)})
