"""Fitting confidences to how often the tuning lines were read right."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from hmmocr.model import Model
from hmmocr.reading import Reading
from hmmocr.search.confidence import USUAL, Calibration, line_cues, logistic
from hmmocr.text.tokens import SPACE

PRIOR_WEIGHT = 3.0
NEWTON_STEPS = 30


def calibrate(model: Model, readings: Sequence[Reading], truths: Sequence[Sequence[str]]) -> Calibration:
    evidence, right_tokens, right_words, right_lines = [], [], [], []
    for reading, truth in zip(readings, truths, strict=True):
        tokens = reading.tokens
        if len((own := reading.evidence(model)).words):
            words, true_words = ["".join(tokens[start:end]) for start, end in own.words], "".join(truth).split(SPACE)
            evidence.append(own)
            right_tokens.append(matched(tokens, truth))
            right_words.append(matched(words, true_words))
            right_lines.append(np.array([words == true_words]))
    if not evidence:
        return USUAL
    cues = [own.token_cues() for own in evidence]
    token = _fit(cues, right_tokens, USUAL.token)
    cues = [own.word_cues(logistic(below @ token)) for own, below in zip(evidence, cues, strict=True)]
    word = _fit(cues, right_words, USUAL.word)
    return Calibration(token, word, _fit([line_cues(logistic(own @ word)) for own in cues], right_lines, USUAL.line))


def matched(guess: Sequence[str], truth: Sequence[str]) -> np.ndarray:
    """Which items of the guess the cheapest edit leaves alone.

    >>> matched("bead", "bad").tolist()
    [True, False, True, True]
    """
    is_right = np.zeros(len(guess), bool)
    for block in Levenshtein.opcodes(guess, truth):
        is_right[block.src_start : block.src_end] = block.tag == "equal"
    return is_right


def _fit(cues: Sequence[np.ndarray], outcomes: Sequence[np.ndarray], usual: np.ndarray) -> np.ndarray:
    """Logistic regression that shrinks towards the usual weights, by Newton steps of bounded effect."""
    x, y, weights = np.concatenate(cues), np.concatenate(outcomes), usual.copy()
    for _ in range(NEWTON_STEPS):
        p = logistic(x @ weights)
        curvature = (x.T * (p * (1 - p))) @ x + PRIOR_WEIGHT * np.eye(len(usual))
        move = np.linalg.solve(curvature, x.T @ (y - p) - PRIOR_WEIGHT * (weights - usual))
        weights += move / max(1, np.abs(x @ move).mean())
    return weights
