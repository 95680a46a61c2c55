"""The one exception that means "your input", as opposed to "our bug"."""


class InputError(ValueError):
    """A file, table or setting cannot be used. The message says why, in the user's terms."""
