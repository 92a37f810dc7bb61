"""The failures that a user can mend. Any other exception is a fault in hmmocr."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from hmmocr.document import Place


class HmmocrError(Exception):
    """Something failed. The message names the item, the cause and, where there is one, the way out."""


class InputError(HmmocrError):
    """A file, or an item in it, cannot be used."""

    place: "Place | None" = None
    """Of the page or the file, so that it can be tried again."""

    def at(self, place: "Place") -> Self:
        self.place = self.place or place
        return self


class UsageError(HmmocrError):
    """An option or a setting is wrong."""


ErrorHandler = Callable[[InputError], None]
"""Receives each bad item. If it returns, the work goes on without that item."""


def stop(error: InputError) -> None:
    """The default error handler."""
    raise error
