"""Keeps extracted events, so that another cohort from the same files need not read them again.

The cache holds patient data. Only its owner can open it, and it keeps one entry for each database
folder, until that folder is gone.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sepsis_data.databases.mapping import HERE, Mapping
from sepsis_data.errors import InputError

OFF = "off"
ORIGIN = "origin.txt"
SCRATCH = "scratch-"
ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def extracted_events(
    setting: str | None,
    folder: Path,
    files: list[Path],
    mapping: Mapping,
    extract_into: Callable[[Path], None],
) -> Iterator[tuple[Path, Path]]:
    """Yield the folder of `files`' events, which is filled if need be, and a scratch folder."""
    root = _open_root(setting)
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=root) as name:
        scratch = Path(name)
        entry = (root or scratch) / _key(files, mapping)
        if not entry.exists():
            draft = scratch / "draft"
            draft.mkdir(mode=0o700)
            extract_into(draft)
            (draft / ORIGIN).write_bytes(os.fsencode(folder.resolve()))
            if root:
                _evict(root, folder.resolve(), keep=entry)
            try:
                draft.rename(entry)
            except OSError:
                if not entry.exists():  # Otherwise another build has just stored the same events.
                    raise
        yield entry, scratch


def _open_root(setting: str | None) -> Path | None:
    place = setting or os.environ.get("SEPSIS_CACHE")
    if place == OFF:
        return None
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "sepsis"
    root = Path(place or default).expanduser() / "events"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        raise InputError(
            f"The cache folder {root} cannot be written: {error.strerror}. "
            f'Set cache or $SEPSIS_CACHE to another folder, or to "{OFF}".'
        ) from error
    return root


def _key(files: list[Path], mapping: Mapping) -> str:
    """Changes with the files, the mapping, and this package's code and queries."""
    digest = hashlib.sha256(repr(mapping).encode())
    for path in files:
        status = path.stat()
        stamps = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest.update(repr((path.resolve(), *stamps)).encode())
    for path in sorted([*HERE.glob("*.py"), *HERE.glob("*/*.sql")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:32]


def _evict(root: Path, folder: Path, keep: Path) -> None:
    """Delete older events of `folder`, those of folders that are gone, and killed builds' files."""
    for origin in root.glob(f"*/{ORIGIN}"):
        with suppress(OSError):
            source = Path(os.fsdecode(origin.read_bytes()))
            if origin.parent != keep and (source == folder or not source.exists()):
                # Renamed first, so that nobody can find half an entry.
                shutil.rmtree(origin.parent.rename(root / f"{SCRATCH}{origin.parent.name}"))
    for scratch in root.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(scratch)
