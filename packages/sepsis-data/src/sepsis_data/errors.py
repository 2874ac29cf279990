"""The one exception that means "the input is at fault"."""


class InputError(ValueError):
    """Bad data or a bad setting. Its message names the cause and is shown with no traceback."""
