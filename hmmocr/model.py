"""What a model holds, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from hmmocr.document import Page
from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.emissions.ctc import CtcEmissions
from hmmocr.emissions.gmm import GmmEmissions
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, Paths, paths_of
from hmmocr.formats.model_file import digest_of, save_record
from hmmocr.hmm.topology import Topology
from hmmocr.image.width import WidthModel
from hmmocr.language import Entries, check_fit, is_drawn, read_entries, read_lms
from hmmocr.lattice import Lattice
from hmmocr.lm.arpa import write_arpa
from hmmocr.lm.lexicon import UNLISTED_SHARE, Lexicon, closed_lexicon
from hmmocr.lm.ngram import NGram
from hmmocr.search.beam import SearchWeights, beam_search
from hmmocr.search.confidence import Calibration
from hmmocr.search.grammar import Grammar, make_grammar, start_states
from hmmocr.search.shapes import Shapes
from hmmocr.seen import Seen
from hmmocr.settings import Settings
from hmmocr.text.script import Script
from hmmocr.text.spacing import Spacing
from hmmocr.text.units import Units
from hmmocr.text.words import has_letter, split_words

MIXTURE_HANDICAP = 0.5  # for each token, since the mixture is asked about a reading that it made
REJECTED_SHARE = 1e-4  # what a word pays to leave a closed lexicon for the threshold model

Emissions = GmmEmissions | CnnEmissions | CtcEmissions
"""Each kind has `scorer(device)` and `summary()`."""


@lru_cache(4)  # models that differ only in their LMs or weights share it
def _scorer(emissions: Emissions, device: str) -> Scorer:
    return emissions.scorer(device)


class Language(NamedTuple):
    code: str
    lm: NGram
    """With the tokens of the model's own LM, in their order."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Everything that reading needs."""

    settings: Settings
    alphabet: dict[str, int]
    """The tokens of the HMM units after the margin's, in their order, and how often training saw each."""
    spacing: Spacing
    widths: WidthModel
    topology: Topology
    emissions: Emissions
    lm: NGram
    lexicon: Lexicon | None
    weights: SearchWeights
    calibration: Calibration
    provenance: dict[str, Any]
    script: Script = field(default_factory=Script)
    languages: tuple[Language, ...] = ()
    """If there are any, `lm` is their mixture, and reading picks one for each page."""
    seen: Seen = field(default_factory=Seen.nothing)

    @cached_property
    def units(self) -> Units:
        return Units(self.alphabet, self.script.forms)

    @property
    def classifies(self) -> bool:
        return self.weights.one_entry and self.grammar.is_closed

    @property
    def words(self) -> NGram | None:
        return self.lexicon.lm if self.lexicon else None

    @property
    def uses_words(self) -> bool:
        return self.lexicon is not None and self.weights.unlisted_share < 1

    @cached_property
    def digest(self) -> str:
        """Of what decides its readings. It must stay the same in later formats, since indexes hold it."""
        return digest_of((self.topology, self.emissions, self.lm), list(self.alphabet), self.weights.lm_weight)

    @cached_property
    def fingerprint(self) -> str:
        """Of all that shows in a result, down to its confidences. Unlike `digest`, it may change with the format."""
        parts = self.widths, self.lexicon, self.calibration, self.languages
        return digest_of(
            parts,
            self.digest,
            ascii((self.weights, self.script, self.settings.normalize)),
            self.lexicon and self.lexicon.lm.tokens,
        )

    def own_pages(self) -> list[Page]:
        """What it reads when it is given no data."""
        return []

    def draws(self, token: str) -> bool:
        return is_drawn(token, self.alphabet)

    def knows(self, word: str) -> bool:
        """Whether the word n-gram has it, but for capitals and marks. The search need not be using that n-gram."""
        ids = self.words.ids if self.words else {}
        return word in ids or all(own in ids or own.lower() in ids for own in split_words(word) if has_letter(own))

    @cached_property
    def grammar(self) -> Grammar:
        return (
            make_grammar(self.lm, self.lexicon, self.weights.unlisted_share)
            if self.uses_words
            else make_grammar(self.lm)
        )

    def search(self, scores: np.ndarray, *, line_before: str = "", widening: float = 1) -> Lattice:
        starts = start_states(self.lm, self.lexicon if self.uses_words else None, len(scores), line_before)
        weights = replace(self.weights, beam=self.weights.beam * widening)
        grammar = self.grammar.for_one_entry() if self.classifies else self.grammar.for_frames(len(scores))
        lattice = beam_search(scores, self._shapes, grammar, starts, weights, self.lm.vocabulary)
        if lattice is None:  # the margins alone make a path, so only an LM can forbid all of them
            raise InputError("The language model allows no line at all.")
        return lattice

    @cached_property
    def _shapes(self) -> Shapes:
        return Shapes.of(self.topology, self.units, self.lm.vocabulary)

    def scorer(self, device: str) -> Scorer:
        """The emissions, set up once on each device."""
        return _scorer(self.emissions, device)

    def check_device(self, device: str, *, is_here: bool) -> None:
        """Before any work. The machine that feeds a cluster need not have the device of its workers."""
        if is_here or device not in ("cpu", "cuda"):
            self.scorer(device)

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def in_language(self, code: str) -> "Model":
        """With only that one of its languages. "auto" leaves the choice to reading."""
        if code == "auto":
            return self
        if code not in self._in_languages:
            known = " ".join(self._in_languages) or "none to choose among"
            raise UsageError(f"The model has no language {code!r}. It has: {known}.")
        return self._in_languages[code]

    def in_likeliest_language(self, lines: Iterable[Iterable[str]]) -> "Model":
        """Or in the mixture, for a language that it does not have."""
        text = self.lm.encode(lines)
        return max(
            [self, *self._in_languages.values()],
            key=lambda own: own.lm.log_probs(text).mean() - MIXTURE_HANDICAP * (own is self) if len(text) else 0,
        )

    @cached_property
    def _in_languages(self) -> dict[str, "Model"]:
        return {code: replace(self, lm=lm, languages=()) for code, lm in self.languages}

    def with_lm(self, paths: Paths) -> "Model":
        """With the character n-gram, the word n-gram or both, of ARPA files. Characters alone turn words off."""
        characters, lexicon = read_lms(paths_of(paths), self.alphabet)
        model = self.with_language(characters or self.lm, lexicon or self.lexicon)  # confidences still ask it
        return model.with_weights(unlisted_share=UNLISTED_SHARE if lexicon else 1.0)

    def with_lexicon(self, entries: Entries) -> "Model":
        """A model that reads only these entries, given as a file or as texts. Its word n-gram weighs them."""
        listed, name = read_entries(entries)
        lexicon = closed_lexicon(list(dict.fromkeys(map(self.script.scanned, listed))), self.words)
        check_fit(lexicon, self.alphabet, name)
        return self.with_language(self.lm, lexicon).with_weights(unlisted_share=REJECTED_SHARE)

    def with_language(self, lm: NGram, lexicon: Lexicon | None) -> "Model":
        borrowed = [symbol for symbol in (lexicon.symbols if lexicon else ()) if self.draws(symbol)]
        return replace(self, lm=lm.covering(borrowed), lexicon=lexicon, languages=())

    def with_weights(self, **changes: Any) -> "Model":
        return replace(self, weights=replace(self.weights, **changes))

    def save(self, path: PathLike) -> None:
        save_record(self, path)

    def save_arpa(self, path: PathLike) -> None:
        write_arpa(self.lm, path)
