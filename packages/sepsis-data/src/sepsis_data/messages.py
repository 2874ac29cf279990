"""Refusals that say which file they are about."""

from collections.abc import Iterator
from contextlib import contextmanager

from sepsis_data.errors import InputError


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the message of any `InputError` with the source that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
