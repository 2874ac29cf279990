"""Outputs that appear whole or not at all, and carry their format version."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sepsis_data.errors import InputError

UNFINISHED = ".unfinished-"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to, which becomes `target` only on success.

    A file replaces an older file. A folder replaces only an empty one.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=UNFINISHED, dir=target.parent))
    try:
        yield scratch / target.name
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_unfinished(folder: Path, unless_beside: str | None = None) -> None:
    """Delete the drafts of a killed process, but none beside a file of the given name."""
    for draft in list(folder.rglob(f"{UNFINISHED}*")):
        if not (unless_beside and (draft.parent / unless_beside).exists()):
            shutil.rmtree(draft, ignore_errors=True)


def require_vacant(folder: Path) -> None:
    """Refuse an output folder that holds anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is left as it is. Choose another folder.")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """Read one of our JSON files, refusing a format from a later release."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from error
    require_format(content, newest_format, path)
    return content


def require_format(content: Any, newest: int, name: str | Path) -> None:
    """Refuse stored content that is not ours, or that a later release wrote."""
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{name} is damaged or was not written by sepsis: it has no format.")
    if content["format"] > newest:
        raise InputError(
            f"{name} has format {content['format']}, and this release reads up to {newest}. "
            "Upgrade sepsis to open it."
        )
