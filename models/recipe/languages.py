"""The model's character LMs: one for each language, and their mixture."""

import random
from functools import partial

import sources

from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.mixing import best_weights, interpolate
from hmmocr.lm.pruning import prune
from hmmocr.model import Language
from hmmocr.text.tokens import tokenize

ORDER = 6
NGRAMS = {"en": 220_000, "fr": 240_000, "de": 130_000, "es": 110_000, "it": 110_000, "la": 70_000, "mixture": 100_000}
SOURCE_LANGUAGES = {
    "stanford-memorials": "en",
    "htrogene-spanish": "es",
    "htromance-spain": "es",
    "cremma-medieval-lat": "la",
}
POOL_SHARE = 0.15  # where too few lines are held out to tell
TELLING_LINES = 200
BROKEN_SHARE = 0.08  # of the lines


def language_of(page):
    return SOURCE_LANGUAGES.get(page.group.split("/")[0], "fr")


def languages(cache, alphabet, training, held_out):
    """Returns the mixture, and the languages."""
    estimated, found = partial(estimate, order=ORDER, vocabulary=alphabet), []
    for code in sources.TEXTS:
        lines = map(tokenize, _as_written(sources.paragraphs(cache, code)))
        lm = estimated(own for own in lines if alphabet.keys() >= set(own))
        own, unseen = (
            [tokenize(page.text) for page in pages if language_of(page) == code] for pages in (training, held_out)
        )
        if own:
            lms = lm, estimated(own)
            lm = interpolate(lms, best_weights(lms, unseen) if unseen[TELLING_LINES:] else [1 - POOL_SHARE, POOL_SHARE])
        found.append(Language(code, _pruned_to(lm, NGRAMS[code]).reordered(list(alphabet))))
    mixture = interpolate([own.lm for own in found], [1 / len(found)] * len(found))
    return _pruned_to(mixture, NGRAMS["mixture"]).reordered(list(alphabet)), tuple(found)


def _as_written(paragraphs):
    """In lines of a page's length, some of which break a word."""
    rng = random.Random(0)
    for paragraph in paragraphs:
        while len(paragraph) > (width := rng.randint(30, 70)) and (end := paragraph.find(" ", width)) > 0:
            if rng.random() < BROKEN_SHARE and paragraph[end + 1 : end + 7].isalpha():
                yield paragraph[: end + 4] + "-"
                paragraph = paragraph[end + 4 :]
            else:
                yield paragraph[:end]
                paragraph = paragraph[end + 1 :]
        yield paragraph


def _pruned_to(lm, n_ngrams):
    if len(lm.token) <= n_ngrams:
        return lm
    low, high = 1e-10, 1e-5
    for _ in range(8):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if len(prune(lm, middle).token) > n_ngrams else (low, middle)
    return prune(lm, high)
