"""The failures that a user can mend. Any other exception is a fault in hmmocr."""

from collections.abc import Callable


class HmmocrError(Exception):
    """Something failed. The message names the item, the cause and, where there is one, the way out."""


class InputError(HmmocrError):
    """A file, or an item in it, cannot be used."""


class UsageError(HmmocrError):
    """An option or a setting is wrong."""


ErrorHandler = Callable[[InputError], None]
"""Receives each bad item. If it returns, the work goes on without that item."""


def stop(error: InputError) -> None:
    """The default error handler."""
    raise error
