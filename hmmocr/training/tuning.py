"""Choosing the search's weights and calibrating its confidences, on lines that training has not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from hmmocr.evaluation.error_rates import ErrorRates, error_rates
from hmmocr.model import Model
from hmmocr.page_map import BATCH_LINES
from hmmocr.parallel import Workers
from hmmocr.progress import Progress
from hmmocr.reading import Reading, read_writings
from hmmocr.search.beam import LEAST_OPEN_BEAM
from hmmocr.training.calibration import calibrate
from hmmocr.training.corpus import CheckedLine

WEIGHT_STEP, BONUS_STEP = 1.3, 0.75
UNLISTED_SHARES = (0.5, 0.15)
MAX_TRIALS = 14
MIN_GAIN = 2  # in characters; less is chance, and no reason to leave the defaults
WORDS_MUST_WIN_BY = 2.0  # standard errors, since they slow the search and fit new text less well
TUNING_CHARACTERS = 8000  # more would add time and no precision


def even_sample(lines: Sequence[CheckedLine], n_characters: float) -> list[CheckedLine]:
    """Evenly spread lines with about this many characters, or all of them."""
    share = n_characters / max(1, sum(len(line.tokens) for line in lines))
    n_lines = min(len(lines), math.ceil(share * len(lines)))
    return [lines[index * len(lines) // n_lines] for index in range(n_lines)]


def read_lines(model: Model, lines: Sequence[CheckedLine], workers: Workers, device: str) -> list[Reading]:
    scorer = model.scorer(device)

    def read_batch(batch: list[CheckedLine]) -> list[Reading]:
        return read_writings(model, scorer, [line.writing(model.settings) for line in batch])

    return list(workers.stream_batches(read_batch, lines, BATCH_LINES[device]))


def rate_readings(lines: Sequence[CheckedLine], readings: Sequence[Reading]) -> ErrorRates:
    return error_rates((line.text, reading.text) for line, reading in zip(lines, readings, strict=True))


def tuning_facts(rates: ErrorRates | None, tuned_on: str) -> dict[str, Any]:
    """For a model's provenance."""
    return {
        "tuned_on": rates and tuned_on,
        "tuning": rates
        and {
            "lines": rates.lines,
            "cer": round(rates.cer, 2),
            "wer": round(rates.wer, 2),
            "accuracy": round(rates.accuracy, 2),
        },
    }


def tune(
    model: Model, lines: Sequence[CheckedLine], workers: Workers, device: str, progress: Progress
) -> tuple[Model, ErrorRates]:
    """Start from the model's weights. Those that its settings fix stay as they are."""
    progress("Tuning the search", 0)
    first_model, first = model, read_lines(model, lines, workers, device)

    def search(model: Model) -> list[Reading]:
        if model.weights == first_model.weights:
            return first
        return workers.map(lambda reading: reading.with_lattice(model.search(reading.scores)), first)

    @cache
    def errors(**changes: float) -> np.ndarray:
        progress("Tuning the search", min(1, 0.2 + errors.cache_info().currsize / MAX_TRIALS))
        readings = search(first_model.with_weights(**changes))
        return np.array([Levenshtein.distance(line.text, own.text) for line, own in zip(lines, readings, strict=True)])

    def at(point: tuple[int, int], share: float) -> dict[str, float]:
        lm_weight, bonus = (
            model.weights.lm_weight * WEIGHT_STEP ** point[0],
            model.weights.bonus + BONUS_STEP * point[1],
        )
        return {"lm_weight": round(lm_weight, 4), "bonus": bonus, "unlisted_share": share}

    def walk(best: tuple[int, int], share: float) -> tuple[int, int]:
        """Downhill on a grid."""
        moves = [(-1, 0), (1, 0)] * (model.settings.lm_weight is None)
        moves += [(0, 1), (0, -1)] * (model.settings.insertion_bonus is None)
        enough = errors.cache_info().currsize + MAX_TRIALS
        while errors.cache_info().currsize < enough:
            to_beat = errors(**at(best, share)).sum() - MIN_GAIN
            steps = ((move, (best[0] + move[0], best[1] + move[1])) for move in moves)
            found = next((step for step in steps if errors(**at(step[1], share)).sum() <= to_beat), None)
            if found is None:
                break
            move, best = found
            moves.sort(key=lambda other: other != move)  # what helped is tried first
        return best

    share = model.weights.unlisted_share
    point = walk((0, 0), share)
    # A beam too narrow for words asks for speed, which the transcripts' own words would undo.
    if model.lexicon is not None and not model.classifies and (share < 1 or model.weights.beam >= LEAST_OPEN_BEAM):
        best_share = min(UNLISTED_SHARES, key=lambda share: errors(**at(point, share)).sum())
        if share == 1:
            gains = errors(**at(point, 1.0)) - errors(**at(point, best_share))
            best_share = best_share if gains.sum() > WORDS_MUST_WIN_BY * np.linalg.norm(gains) else 1.0
        if best_share != share:
            point, share = walk(point, best_share), best_share
    model = model.with_weights(**at(point, share))
    readings = search(model)
    calibration = calibrate(model, readings, [line.tokens for line in lines])
    return replace(model, calibration=calibration), rate_readings(lines, readings)
