"""A second pass over a lattice with a KenLM binary model, which the search itself cannot call."""

import heapq
import math
import os
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmocr.errors import HmmocrError, InputError
from hmmocr.files import PathLike
from hmmocr.lattice import Arcs, Lattice
from hmmocr.lm.arpa import LN_10, OTHER_SPELLINGS
from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.lm.lexicon import UNLISTED_SHARE
from hmmocr.lm.ngram import NGram
from hmmocr.search.grammar import LOG_CUT_SHARE
from hmmocr.text.tokens import END, SPACE
from hmmocr.text.words import has_letter, split_words

CONTEXTS_A_NODE = 12
MIN_KNOWN_SHARE = 0.1


class _Context(NamedTuple):
    state: Hashable
    word: str = ""
    """The tokens since the last space, for a word model."""


class KenlmRescorer:
    """A character model replaces the lattice's LM scores. A word model is mixed with them word by word."""

    def __init__(self, path: PathLike, characters: NGram) -> None:
        self._arguments = Path(path), characters
        try:
            import kenlm
        except ImportError:
            raise HmmocrError(f"{path} is a KenLM binary model. Install the extra kenlm, or give its ARPA.") from None
        try:
            self.lm, self.new_state = kenlm.Model(os.fspath(path)), kenlm.State
        except OSError:
            raise InputError(f"{path} is a KenLM binary model that is damaged or of another version.") from None
        self.space = next((name for name, token in OTHER_SPELLINGS.items() if token == SPACE and name in self.lm), None)
        usual = [token for token in characters.tokens if has_letter(token)] if self.space else _short_words(characters)
        if sum(token in self.lm for token in usual) < MIN_KNOWN_SHARE * len(usual):
            raise InputError(
                f"{path} lacks nearly all that the model was trained on, such as {', '.join(usual[:5])}. "
                "Is it in another case or script?"
            )

    def __reduce__(self) -> tuple[type, tuple[Path, NGram]]:
        return type(self), self._arguments

    def __call__(self, lattice: Lattice) -> Lattice:
        """Split each node by the best few of the contexts that reach it."""
        arcs, vocabulary, last = lattice.arcs, lattice.vocabulary, len(lattice.frame) - 1
        start = self.new_state()
        (self.lm.BeginSentenceWrite if self.space else self.lm.NullContextWrite)(start)
        # For each node and context: the new node, its best value, and the characters' score for the word so far.
        kept: list[dict[_Context, tuple[int, float, float]]] = [{_Context(start): (0, 0.0, 0.0)}]
        rows, frames = [], [0]
        edges = np.searchsorted(arcs.target, np.arange(last + 2)).tolist()
        sources, tokens, lm_scores, values = (
            c.tolist() for c in (arcs.source, arcs.token, arcs.lm_score, lattice.values)
        )
        for node in range(1, last + 1):
            arriving = defaultdict(list)
            for arc in range(edges[node], edges[node + 1]):
                for context, (source, value, spelled) in kept[sources[arc]].items():
                    score, following = lm_scores[arc], context
                    if tokens[arc] != START_ID:
                        score, following = self._step(context, vocabulary[tokens[arc]], score, spelled)
                    spelled = spelled + score if following.word else 0.0
                    offer = value + values[arc] - lm_scores[arc] + score, spelled, source, arc, score
                    arriving[_Context(None) if tokens[arc] == END_ID else following].append(offer)
            kept.append({})
            for context in heapq.nlargest(CONTEXTS_A_NODE, arriving, lambda own: max(arriving[own])):  # noqa: B023
                kept[node][context] = len(frames), *max(arriving[context])[:2]
                rows += [(source, len(frames), arc, score) for _, _, source, arc, score in arriving[context]]
                frames.append(lattice.frame[node])
        source, target, old, score = map(np.array, zip(*_reaching_the_end(rows), strict=True))
        expanded = Arcs(source, target, arcs.token[old], arcs.emission_score[old], score, arcs.is_unlisted[old])
        return Lattice.of(expanded, np.array(frames), vocabulary, lattice.lm_weight, lattice.bonus)

    def _step(self, context: _Context, token: str, score: float, spelled: float) -> tuple[float, _Context]:
        if self.space:
            score, state = self._score(context.state, self.space if token == SPACE else token)
            if token == END:
                score = max(score, LOG_CUT_SHARE + self._score(context.state, self.space)[0])
            return score, _Context(state)
        if token not in (SPACE, END):
            return score, context._replace(word=context.word + token)
        if not has_letter(context.word):
            return score, _Context(
                self._score(context.state, context.word)[1] if context.word in self.lm else context.state
            )
        listed, state = 0.0, context.state
        for word in [context.word] if context.word in self.lm else split_words(context.word):
            word = word if word in self.lm else word[0].lower() + word[1:]
            log_prob, following = self._score(state, word)
            if word in self.lm or has_letter(word):
                listed, state = listed + (log_prob if word in self.lm else -math.inf), following
        mixed = np.logaddexp(math.log1p(-UNLISTED_SHARE) + listed, math.log(UNLISTED_SHARE) + spelled + score)
        return mixed - spelled, _Context(state)

    def _score(self, state: Any, word: str) -> tuple[float, Any]:
        following = self.new_state()
        return LN_10 * self.lm.BaseScore(state, word, following), following


def _reaching_the_end(rows: list[tuple]) -> list[tuple]:
    alive, kept = {rows[-1][1]}, []
    for row in reversed(rows):
        if row[1] in alive:
            alive.add(row[0])
            kept.append(row)
    return kept[::-1]


def _short_words(characters: NGram, n_words: int = 30) -> list[str]:
    """The likeliest words that fit, with their spaces, into one n-gram."""
    lm, found = characters.automaton, []
    open_words = [(1 + characters.ids[SPACE], "", 0.0)] if SPACE in characters.ids else []
    while open_words:
        node, word, log_prob = open_words.pop()
        for arc in range(lm.first_arc[node], lm.first_arc[node + 1]):
            token, longer = characters.vocabulary[lm.token[arc]], log_prob + lm.log_prob[arc]
            if token == SPACE and word:
                found.append((longer, word))
            elif lm.token[arc] > END_ID and has_letter(token) and longer > -8:
                open_words.append((arc, word + token, longer))
    return [word for _, word in heapq.nlargest(n_words, found)]
