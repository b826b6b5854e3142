"""The errors that users see. A message gives positions and a remedy, never a record's values or id."""


class LinkcountError(Exception):
    """A failure whose message is safe to log."""


class InputError(LinkcountError, ValueError):
    """The user's files or settings are at fault, so trying again cannot help."""
