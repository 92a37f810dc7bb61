"""The probability that a character, a word or a line is read right: a logistic model of the search's doubts."""

from typing import NamedTuple

import numpy as np

from hmmocr.lattice import Arcs, Lattice
from hmmocr.search.posteriors import agreement

SUREST = 1e-4  # a beam cannot tell smaller doubts apart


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

    @classmethod
    def of(cls, lattice: Lattice, path: Arcs, scores: np.ndarray, space: int) -> "Evidence":
        is_ink = np.concatenate([[False], path.token != space, [False]])
        words = np.flatnonzero(is_ink[1:] != is_ink[:-1]).reshape(-1, 2)
        ergodic = np.concatenate([[0], scores.max(1).cumsum(dtype=np.float64)])
        starts, ends = lattice.frame[path.source], lattice.frame[path.target]
        shortfall = (ergodic[ends] - ergodic[starts] - path.emission_score) / lattice.lm_weight
        return cls(*agreement(lattice, path, words, space), words, ends - starts, shortfall, path.lm_score)

    def token_cues(self) -> np.ndarray:
        cues = _logit(self.token_posterior), np.log1p(self.shortfall), self.lm_score.clip(-10, 0)
        return np.array([np.ones(len(self.n_frames)), *cues]).T

    def word_cues(self, token_confidence: np.ndarray) -> np.ndarray:
        columns = np.log(token_confidence), self.shortfall, self.n_frames, np.ones(len(self.n_frames))
        running = np.zeros((len(columns), len(self.n_frames) + 1))
        np.cumsum(columns, axis=1, out=running[:, 1:])
        log_product, shortfall, n_frames, n_tokens = running[:, self.words[:, 1]] - running[:, self.words[:, 0]]
        cues = _logit(self.word_posterior), _logit(np.exp(log_product)), shortfall / n_frames, np.log(n_tokens)
        return np.array([np.ones(len(self.words)), *cues]).T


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


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-30, 30)))


def _logit(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + SUREST) / (1 + SUREST - probability))
