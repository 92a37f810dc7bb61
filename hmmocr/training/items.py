"""What kind of writing a corpus holds: running text in either direction, or single items of a few classes."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

from hmmocr.document import Page
from hmmocr.errors import InputError, UsageError
from hmmocr.image.loading import read_header
from hmmocr.settings import Settings
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.script import Script
from hmmocr.text.tokens import clusters

MAX_ITEM_WORDS = 2.5  # on average
MIN_EXAMPLES = 4  # of a class, on average
MAX_NEW_SHARE = 0.02  # the texts that occur once, whose share is the chance that the next one is new (Good 1953)
WHOLE_EXAMPLES, MAX_WHOLE_CLASSES = 20, 300
MAX_FORCED_CLASSES = 2000
SAMPLED_IMAGES = 40


def are_items(texts: Sequence[str]) -> bool:
    """
    >>> are_items(["Anna", "Karl Erik"] * 5), are_items(["to", "be", "or", "not", "to", "be"] * 2 + ["that"])
    (True, False)
    """
    counts = Counter(texts)
    n_new = sum(count == 1 for count in counts.values())
    repeat = len(texts) >= MIN_EXAMPLES * len(counts) and n_new <= MAX_NEW_SHARE * len(texts)
    return len(counts) > 1 and repeat and fmean(len(text.split()) for text in texts) <= MAX_ITEM_WORDS


def script_of(texts: Sequence[str], *, classifies: bool, units: str = "auto") -> Script:
    """Letters, and classes with many examples each, are learnt whole: their labels need not spell what they show."""
    classes = sorted(set(texts)) if classifies else []
    are_few = len(classes) <= min(MAX_WHOLE_CLASSES, len(texts) / WHOLE_EXAMPLES)
    if units == "words" and len(classes) > MAX_FORCED_CLASSES:
        raise UsageError(f"Whole words are for up to {MAX_FORCED_CLASSES} classes, and there are {len(classes)} texts.")
    is_whole = are_few or all(len(clusters(own)) == 1 for own in classes)
    if classes and (units == "words" or (units == "auto" and is_whole)):
        return Script(classes=tuple(classes))
    return Script(right_to_left=runs_right_to_left(texts))


def for_whole_items(settings: Settings, pages: Sequence[Page]) -> Settings:
    """With other defaults. MMI gains nothing where there is no sequence to learn.

    Images that all have one size were resized to it, so their proportions say nothing of those to be read.
    """
    sizes = set()
    for page in pages[:: -(-len(pages) // SAMPLED_IMAGES)]:
        with suppress(InputError):  # it is named when the lines are checked
            sizes.add(read_header(page).size)
    step = "stretch" if len(sizes) == 1 and not pages[0].has_layout else "box"
    defaults: dict[str, Any] = {"normalize": ("contrast", step), "mmi_share": 0.0, "distortion": 1.4}
    return replace(
        settings, **{name: own for name, own in defaults.items() if getattr(settings, name) == getattr(Settings, name)}
    )
