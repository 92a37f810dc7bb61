"""The probability that a character, a word or a line is read right: a logistic model of the search's doubts."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from hmmocr.lattice import Arcs, Lattice
from hmmocr.search.posteriors import agreement
from hmmocr.text.tokens import SPACE

SUREST = 1e-4  # a beam cannot tell smaller doubts apart
RAREST = 1e-4


class Evidence(NamedTuple):
    """About one path."""

    token_posterior: np.ndarray
    word_posterior: np.ndarray
    words: np.ndarray
    """[n_words, 2]. Where each begins and ends in the path."""
    n_frames: np.ndarray
    """For each token, as is the rest."""
    shortfall: np.ndarray
    """Against the ergodic model that may take any state in any frame, in the LM's units."""
    lm_score: np.ndarray
    trained_share: np.ndarray
    """Of the training text."""
    is_known: np.ndarray
    """For each word."""

    @classmethod
    def of(
        cls,
        lattice: Lattice,
        path: Arcs,
        scores: np.ndarray,
        trained: Mapping[str, int],
        is_known: Callable[[str], bool],
    ) -> "Evidence":
        tokens = [lattice.vocabulary[token] for token in path.token.tolist()]
        is_ink = np.array([False, *(token != SPACE for token in tokens), False])
        words = np.flatnonzero(is_ink[1:] != is_ink[:-1]).reshape(-1, 2)
        ergodic = np.concatenate([[0], scores.max(1).cumsum(dtype=np.float64)])
        starts, ends = lattice.frame[path.source], lattice.frame[path.target]
        space = lattice.vocabulary.index(SPACE) if SPACE in lattice.vocabulary else -1
        return cls(
            *agreement(lattice, path, words, space),
            words,
            n_frames=ends - starts,
            shortfall=(ergodic[ends] - ergodic[starts] - path.emission_score) / lattice.lm_weight,
            lm_score=path.lm_score,
            trained_share=np.array([trained.get(token, 0) for token in tokens]) / sum(trained.values()),
            is_known=np.array([is_known("".join(tokens[start:end])) for start, end in words.tolist()], bool),
        )

    def token_cues(self) -> np.ndarray:
        cues = _logit(self.token_posterior), np.log1p(self.shortfall), self.lm_score.clip(-10, 0)
        return np.array([np.ones(len(self.n_frames)), *cues, np.log(self.trained_share + RAREST) / 3]).T

    def word_cues(self, token_confidence: np.ndarray) -> np.ndarray:
        columns = np.log(token_confidence), self.shortfall, self.n_frames
        running, (start, end) = np.zeros((len(columns), len(self.n_frames) + 1)), self.words.T
        np.cumsum(columns, axis=1, out=running[:, 1:])
        log_product, shortfall, n_frames = running[:, end] - running[:, start]
        with_gaps = running[0].take(end + 1, mode="clip") - running[0].take(start - 1, mode="clip")
        odds = _logit(np.array([self.word_posterior, np.exp(log_product), np.exp(with_gaps)]))
        return np.array([np.ones(len(start)), *odds, shortfall / n_frames, np.log(end - start), self.is_known]).T


def line_cues(word_confidence: np.ndarray) -> np.ndarray:
    log_product = min(np.log(word_confidence).sum(), -SUREST)
    return np.array([[1, log_product - np.log(-np.expm1(log_product))]])


class Calibration(NamedTuple):
    """The weights of each level's cues."""

    token: np.ndarray
    word: np.ndarray
    line: np.ndarray

    def confidences(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray, float]:
        tokens = logistic(evidence.token_cues() @ self.token)
        words = logistic(evidence.word_cues(tokens) @ self.word)
        return tokens, words, float(logistic(line_cues(words) @ self.line)[0])


# What a model has with no lines to tune on, and what few lines only move a little.
USUAL = Calibration(
    np.array([2.4, 0.5, -0.7, 0.2, 0.4]), np.array([0, 0.4, 0.1, 0.3, -0.3, 0, 0.3]), np.array([0.0, 1.0])
)


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-30, 30)))


def _logit(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + SUREST) / (1 + SUREST - probability))
