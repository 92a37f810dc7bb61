"""Choosing the LM weight and the insertion bonus on lines that training has not seen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from hmmocr.evaluation.error_rates import ErrorRates, error_rates
from hmmocr.model import Model
from hmmocr.parallel import Workers
from hmmocr.progress import Progress
from hmmocr.recognition import BATCH_LINES, Reading, best_path, read_writings, text_of
from hmmocr.search.beam import SearchWeights
from hmmocr.search.lattice import Lattice
from hmmocr.training.corpus import CheckedLine

WEIGHT_STEP, BONUS_STEP = 1.3, 0.75
MAX_TRIALS = 14
MIN_GAIN = 2  # in characters; less is chance, and no reason to leave the defaults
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


def rate_paths(model: Model, lines: Sequence[CheckedLine], paths: Iterable[Lattice]) -> ErrorRates:
    return error_rates(("".join(line.tokens), text_of(model, path)) for line, path in zip(lines, paths, strict=True))


def tune(
    model: Model, lines: Sequence[CheckedLine], workers: Workers, device: str, progress: Progress
) -> tuple[SearchWeights, ErrorRates]:
    """Walk downhill on a grid from the model's weights. Those that the settings fix stay as they are."""
    progress("Tuning the search", 0)
    readings = read_lines(model, lines, workers, device)
    start = model.weights

    def weights_at(point: tuple[int, int]) -> SearchWeights:
        lm_weight, bonus = start.lm_weight * WEIGHT_STEP ** point[0], start.bonus + BONUS_STEP * point[1]
        return replace(start, lm_weight=round(lm_weight, 4), bonus=bonus)

    @cache
    def rates_at(point: tuple[int, int]) -> ErrorRates:
        progress("Tuning the search", min(1, 0.2 + rates_at.cache_info().currsize / MAX_TRIALS))
        paths = [reading.path for reading in readings]
        if point != (0, 0):
            trial = replace(model, weights=weights_at(point))
            paths = workers.map(lambda reading: best_path(trial, reading.scores), readings)
        return rate_paths(model, lines, paths)

    moves = [(-1, 0), (1, 0)] * (model.settings.lm_weight is None)
    moves += [(0, 1), (0, -1)] * (model.settings.insertion_bonus is None)
    best = 0, 0
    while rates_at.cache_info().currsize < MAX_TRIALS:
        to_beat = rates_at(best).cer - 100 * (MIN_GAIN - 0.5) / rates_at(best).characters
        move = next((m for m in moves if rates_at((best[0] + m[0], best[1] + m[1])).cer < to_beat), None)
        if move is None:
            break
        best = best[0] + move[0], best[1] + move[1]
        moves.sort(key=lambda other: other != move)  # what helped is tried first
    return weights_at(best), rates_at(best)
