"""Reading and checking everything that training needs, before any of it starts."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hmmocr.errors import InputError
from hmmocr.files import PathLike, open_text
from hmmocr.formats.inputs import Data, read
from hmmocr.lm.ngram import NGram
from hmmocr.model import character_lm
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log, part
from hmmocr.settings import Settings
from hmmocr.text.tokens import tokenize
from hmmocr.training.corpus import CheckedLine, LeftOut, check_lines

HELD_BACK_SHARE = 0.1
MIN_HELD_BACK_CHARACTERS, MAX_HELD_BACK_CHARACTERS = 150, 8000


class TrainingInputs(NamedTuple):
    lines: list[CheckedLine]
    valid: list[CheckedLine]
    lm_sentences: list[list[str]]
    lm: NGram | None
    n_skipped: int


def read_inputs(
    data: Data,
    valid: Data | None,
    lm_text: Sequence[PathLike],
    lm: PathLike | None,
    *,
    skip_bad: bool,
    settings: Settings,
    workers: Workers,
    left_out: LeftOut,
    progress: Progress,
) -> TrainingInputs:
    """Raise one `InputError` that lists every problem. With `skip_bad`, bad lines are only named."""
    bad_lines: list[InputError] = []
    bad_files: list[InputError] = []

    def check(source: Data, progress: Progress) -> list[CheckedLine]:
        pages = read(source, on_error=bad_lines.append)
        return check_lines(pages, settings, workers, on_error=bad_lines.append, left_out=left_out, progress=progress)

    lines = check(data, part(progress, 0, 0.8))
    valid_lines = [] if valid is None else check(valid, part(progress, 0.8, 1))
    sentences: list[list[str]] = []
    ngram = None
    for path in lm_text:
        try:
            with open_text(Path(path)) as file:
                sentences += filter(None, map(tokenize, file))
        except InputError as error:
            bad_files.append(error)
    if lm is not None and lines:
        try:
            ngram = character_lm(lm, alphabet_of(lines))
        except InputError as error:
            bad_files.append(error)
    if problems := bad_files + ([] if skip_bad else bad_lines):
        advice = "" if bad_files or not lines else " Mend them, or train without those lines by --skip-bad."
        summary = f"Training did not start. Problems in the input: {len(problems)}.{advice}"
        raise InputError("\n".join([*map(str, problems), summary]))
    for skipped in bad_lines:
        log.warning(f"Skipped: {skipped}")
    if not lines or (valid is not None and not valid_lines):
        raise InputError(f"The {'validation' if lines else 'training'} data has no line with both writing and text.")
    return TrainingInputs(lines, valid_lines, sentences, ngram, len(bad_lines))


def alphabet_of(lines: Sequence[CheckedLine]) -> tuple[str, ...]:
    return ("", *sorted({token for line in lines for token in line.tokens}))


def hold_back(lines: Sequence[CheckedLine]) -> list[int]:
    """Choose lines to tune on, evenly spread, that take no rare letter away. None, if too few are there."""
    left = Counter(token for line in lines for token in line.tokens)
    stride = round(max(1 / HELD_BACK_SHARE, left.total() / MAX_HELD_BACK_CHARACTERS))
    chosen = []
    for index in range(stride // 2, len(lines), stride):
        own = Counter(lines[index].tokens)
        if all(left[token] >= 2 * count + 1 for token, count in own.items()):
            left -= own
            chosen.append(index)
    return chosen if sum(len(lines[index].tokens) for index in chosen) >= MIN_HELD_BACK_CHARACTERS else []
