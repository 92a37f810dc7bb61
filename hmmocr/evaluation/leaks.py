"""Whether a model has met the lines that it is tested on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.lm.automaton import UNKNOWN_ID
from hmmocr.lm.ngram import NGram, pair_keys
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.seen import image_print, text_print
from hmmocr.text.words import split_words

TELLING_LETTERS, TELLING_WORDS, TELLING_TOKENS = 20, 8, 35  # a shorter text may well be written twice
LARGEST_TELLING_LM = 500_000  # a larger n-gram of characters lists all of many a line that it never saw


def leaks(model: Model, pages: Sequence[Page]) -> Iterator[str]:
    lines = [(page.label_of(line), line.text) for page in pages for line in page.lines if line.text]
    texts = [model.script.scanned(text) for _, text in lines]
    images = list(_images(pages, model.script.right_to_left)) if len(model.seen.images) else []
    in_training = np.isin([text_print(own) for own in texts], model.seen.texts)
    in_training &= np.array([sum(map(str.isalnum, own)) >= TELLING_LETTERS for own in texts], bool)
    if model.words and model.words.order > 2:
        in_lm = _are_listed(model.words, [split_words(own) for own in texts], TELLING_WORDS)
    else:
        is_telling = model.lm.order > 4 and len(model.lm.token) < LARGEST_TELLING_LM
        in_lm = _are_listed(model.lm, [model.script.tokens(text) for _, text in lines], TELLING_TOKENS) & is_telling
    for items, are_seen, where in (
        (images, np.isin([own for _, own in images], model.seen.images), "are images that it was trained or tuned on"),
        (lines, in_training, "have the text of a training line"),
        (lines, in_lm & ~in_training, "seem to have been in the text of its LM"),
    ):
        if are_seen.any():
            yield f"{are_seen.sum()} of the {len(lines)} test lines {where}, such as {items[are_seen.argmax()][0]}."


def _images(pages: Sequence[Page], right_to_left: bool) -> Iterator[tuple[str, int]]:
    for page in pages:
        with suppress(InputError):  # reading has named it
            for line, cut in zip(page.lines, LineFinder("line").cut(page).cuts, strict=False):
                if cut and line.text:
                    yield page.label_of(line), image_print(cut.facing(right_to_left).grey)


def _are_listed(lm: NGram, lines: list[list[str]], least: int) -> np.ndarray:
    """Whether a line is long enough to tell, and the model has each of its longest n-grams."""
    keys = pair_keys(lm.prefix, lm.token)

    def is_listed(tokens: np.ndarray) -> bool:
        nodes = np.zeros(len(tokens) - lm.order + 1, np.int32)
        for depth in range(lm.order):
            wanted = pair_keys(nodes, tokens[depth : depth + len(nodes)])
            nodes = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            if (keys[nodes] != wanted).any():
                return False
        return UNKNOWN_ID not in tokens

    return np.array([len(own) >= max(least, lm.order) and is_listed(lm.encode([own])[:-1]) for own in lines], bool)
