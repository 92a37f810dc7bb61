"""Aligning one line: with its own text, or with words that each have several spellings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmocr.alignment.forcing import Forced, Forcer, Spelling
from hmmocr.document import Line, Word
from hmmocr.hmm.trellis import MAX_TOKENS
from hmmocr.image.normalization import Placement
from hmmocr.image.width import WidthCues
from hmmocr.line_writing import Found, MeasuredPage
from hmmocr.model import Model
from hmmocr.reading import score_writings
from hmmocr.search.confidence import logistic
from hmmocr.search.paths import best_path
from hmmocr.text.tokens import SPACE
from hmmocr.word_boxes import placed_words

# A word is in doubt once it fits this much worse than the model's own reading, and this much more for each letter.
TOLERANCE, LETTER_TOLERANCE, DOUBT_SCALE = 5.0, 0.6, 1.5
UNCHECKED = 0.4  # what is left of the confidence in a word with a letter that the model never saw


class Scored(NamedTuple):
    found: Found
    scores: np.ndarray
    placement: Placement


class Choice(NamedTuple):
    """One word of a line that an edition covers."""

    spellings: Sequence[Spelling]
    trust: Sequence[float]
    """For each spelling: the probability that it is right, and the edition's word in its place, if it is chosen."""
    editions: Sequence[str]
    """For each spelling: the edition's word that it stands for, if any."""
    continues: bool = False


class LineAligner:
    def __init__(self, model: Model, device: str = "cpu") -> None:
        self.model, self.device, self.forcer = model, device, Forcer(model)

    def score_pages(
        self, pages: Sequence[MeasuredPage], tokens: Sequence[Sequence[Sequence[str]]]
    ) -> list[list[Scored | None]]:
        """None for a line that has no ink or no tokens, or that was accepted."""
        wanted = [
            [
                (found, own) if isinstance(found, Found) and own and not line.is_accepted else None
                for line, found, own in zip(page.page.lines, page.found, texts, strict=True)
            ]
            for page, texts in zip(pages, tokens, strict=True)
        ]
        scored = iter(self.score([own for page in wanted for own in page if own]))
        return [[own and next(scored) for own in page] for page in wanted]

    def score(self, lines: Sequence[tuple[Found, Sequence[str]]]) -> list[Scored]:
        """Each line at the width that its tokens ask for."""
        widths, scales = self.model.widths, []
        for found, tokens in lines:
            cues, fits = WidthCues.of(found.writing), bool(tokens) and "width" in self.model.settings.normalize
            scales.append(widths.fit(cues, self.model.units.of(tokens)) if fits else widths.guess(cues))
        scored = score_writings(
            self.model, self.model.scorer(self.device), [found.writing for found, _ in lines], scales
        )
        return [Scored(found, *own) for (found, _), own in zip(lines, scored, strict=True)]

    def with_text(self, line: Scored, tokens: Sequence[str]) -> Line | None:
        """None if the text is too long for the line."""
        values = self.forcer.relative(line.scores)
        if len(tokens) > MAX_TOKENS or (forced := self.forcer.force(values, tokens)) is None:
            return None
        lost = np.append(0, (self._free_values(line.scores) - forced.values).cumsum())
        gaps = np.flatnonzero(np.array(tokens) == SPACE)
        # Ink that no word accounts for falls into a gap, and counts against the words on both sides.
        starts, ends = np.append(0, forced.edges[gaps]), np.append(forced.edges[gaps + 1], len(values))
        n_letters = np.diff([-1, *gaps, len(tokens)]) - 1
        of_words = logistic((TOLERANCE + LETTER_TOLERANCE * n_letters - (lost[ends] - lost[starts])) / DOUBT_SCALE)
        of_tokens = logistic((TOLERANCE - np.diff(lost[forced.edges])) / DOUBT_SCALE)
        aligned = self._line(line, tokens, forced, of_tokens, of_words)
        # Its words' confidences are rounded, and could not rank the worst lines.
        return replace(aligned, confidence=float(f"{of_words.prod():.4g}"))

    def with_choices(self, line: Scored, words: Sequence[Choice]) -> tuple[Line, list[int]] | None:
        """Also returns which spelling each word got."""
        values = self.forcer.relative(line.scores)
        if (posteriors := self.forcer.weigh(values, [own.spellings for own in words])) is None:
            return None
        chosen = [int(own.argmax()) for own in posteriors]
        tokens = [token for own, at in zip(words, chosen, strict=True) for token in (SPACE, *own.spellings[at].tokens)][
            1:
        ]
        if (forced := self.forcer.force(values, tokens)) is None:
            return None
        of_words = np.array(
            [
                min(1, shares[at]) * own.trust[at] * (UNCHECKED if self.forcer.n_unseen(own.spellings[at]) else 1)
                for own, shares, at in zip(words, posteriors, chosen, strict=True)
            ]
        )
        word_of = (np.array(tokens) == SPACE).cumsum()
        editions = [(words[word].editions[chosen[word]], words[word].continues) for word in word_of.tolist()]
        return self._line(line, tokens, forced, of_words[word_of], of_words, editions), chosen

    def _line(
        self,
        line: Scored,
        tokens: Sequence[str],
        forced: Forced,
        of_tokens: np.ndarray,
        of_words: np.ndarray,
        editions: Sequence[tuple[str, bool]] = (),
    ) -> Line:
        frames = np.column_stack([forced.edges[:-1], forced.edges[1:]])
        placed = placed_words(self.model.script, tokens, frames, line.found, line.placement, of_tokens, of_words)
        words = tuple(Word(*word[:4], *editions[places[0]]) if editions else word for word, places in placed)
        return Line(SPACE.join(word.text for word in words), round(float(of_words.prod()), 4), words)

    def _free_values(self, scores: np.ndarray) -> np.ndarray:
        """For each frame, how far the model's own reading lies under the best state."""
        lattice, peaks = self.model.search(scores), scores.max(1)
        path, best = best_path(lattice), np.append(0, peaks.cumsum(dtype=np.float64))
        values = scores[:, 0] - peaks + self.model.topology.log_moves[0, 0]  # the margin's
        starts, ends = lattice.frame[path.source], lattice.frame[path.target]
        if len(starts):
            values[starts[0] : ends[-1]] = np.repeat(
                (path.emission_score - best[ends] + best[starts]) / (ends - starts), ends - starts
            )
        return values / lattice.lm_weight
