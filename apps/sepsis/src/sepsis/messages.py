"""One clear line out of the errors that parsers nest inside each other."""

import re
from argparse import ArgumentError

from sepsis_data.errors import InputError

NOISE = re.compile(r"Does not validate against|Subtypes:|Errors:|Given value type|NoneType|Try '")


def explain(error: BaseException) -> str | None:
    """What the user did wrong, or None if the error is not the user's."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, InputError):
            return str(cause)
        cause = cause.__cause__
    if not isinstance(error, ArgumentError | OSError):
        return None
    lines = (line.strip(" -") for line in str(error).splitlines() if not NOISE.search(line))
    return " ".join(line for line in lines if not line.startswith("Given value: {"))
