"""A model's own LMs: estimated from its transcripts, and mixed with outside text."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from hmmocr.files import PathLike
from hmmocr.formats.texts import text_lines
from hmmocr.language import Alphabet, check_fit, read_lms
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.lexicon import UNLISTED_SHARE, Lexicon, open_lexicon
from hmmocr.lm.mixing import best_weights, interpolate
from hmmocr.lm.ngram import NGram
from hmmocr.lm.pruning import prune
from hmmocr.settings import Settings
from hmmocr.text.script import Script
from hmmocr.text.spacing import Spacing
from hmmocr.text.tokens import tokenize
from hmmocr.text.words import split_words

PRUNED_FROM_NGRAMS = 1_000_000
PRUNING = 2e-8
MAX_WORDS = 200_000


class Lms(NamedTuple):
    characters: NGram | None = None
    words: NGram | None = None


class OutsideLms(NamedTuple):
    """What is not from the transcripts: LMs to mix in, and finished LMs that replace the model's own."""

    mixed: tuple[Lms, ...] = ()
    characters: NGram | None = None
    lexicon: Lexicon | None = None

    @classmethod
    def read(
        cls,
        texts: Sequence[PathLike],
        lms: Sequence[PathLike],
        alphabet: Alphabet,
        spacing: Spacing,
        script: Script,
        settings: Settings,
    ) -> "OutsideLms":
        characters, lexicon = read_lms(lms, alphabet)
        if not texts:
            return cls((), characters, lexicon)
        in_scan_order = partial(map, script.scanned) if script.right_to_left else iter
        name, mixed = (
            ", ".join(map(str, texts)),
            estimate_lms(lambda: in_scan_order(map(spacing.respacer(), text_lines(texts))), settings),
        )
        assert mixed.characters is not None
        check_fit(mixed.characters, alphabet, name)
        small = (prune(lm, PRUNING) if lm and len(lm.token) > PRUNED_FROM_NGRAMS else lm for lm in mixed)
        return cls((Lms(*small),), characters, lexicon)

    def adding(self, lms: Lms) -> "OutsideLms":
        return self._replace(mixed=(*self.mixed, lms))

    @property
    def unlisted_share(self) -> float:
        """Outside words are used from the start. The transcripts' own must first prove themselves in tuning."""
        return UNLISTED_SHARE if self.lexicon or self._has_words else 1.0

    @property
    def _has_words(self) -> bool:
        return any(own.words for own in self.mixed)

    def weights(self, own: Lms, held_out: Sequence[str]) -> list[list[float]]:
        """Of the model's own LM and of the others, for characters and for words."""
        return [
            best_weights(lms, [split(line) for line in held_out]) if lms[1:] else []
            for lms, split in zip(self._by_unit(own), (tokenize, split_words), strict=True)
        ]

    def _by_unit(self, own: Lms) -> list[list[NGram]]:
        return [list(filter(None, lms)) for lms in zip(own, *self.mixed, strict=True)]

    def joined(self, own: Lms, weights: list[list[float]]) -> tuple[NGram, Lexicon | None]:
        characters, words = (
            interpolate(lms, shares) if shares else next(iter(lms), None)
            for lms, shares in zip(self._by_unit(own), weights, strict=True)
        )
        characters = self.characters or characters
        assert characters is not None
        if self.characters and not self._has_words:
            words = None
        lexicon = self.lexicon or (words and open_lexicon(words))
        return characters, lexicon if lexicon and lexicon.symbols else None


def estimate_lms(lines: Callable[[], Iterable[str]], settings: Settings, alphabet: Iterable[str] = ()) -> Lms:
    characters = estimate(map(tokenize, lines()), order=settings.lm_order, vocabulary=alphabet)
    if not (settings.lm_order and settings.word_order):
        return Lms(characters)
    return Lms(characters, estimate(map(split_words, lines()), order=settings.word_order, max_tokens=MAX_WORDS))
