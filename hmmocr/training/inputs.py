"""Reading and checking everything that training needs, before any of it starts."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data, read
from hmmocr.language import Alphabet
from hmmocr.page_lines import LineFinder
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log, part
from hmmocr.settings import Settings
from hmmocr.text.script import Script
from hmmocr.text.spacing import Spacing
from hmmocr.training.corpus import CheckedLine, LeftOut
from hmmocr.training.items import are_items, for_whole_items, script_of
from hmmocr.training.language import OutsideLms
from hmmocr.training.line_check import LineCheck, Unused

HELD_BACK_SHARE = 0.1
MIN_HELD_BACK_CHARACTERS, MAX_HELD_BACK_CHARACTERS = 150, 8000


class TrainingInputs(NamedTuple):
    lines: list[CheckedLine]
    valid: list[CheckedLine]
    script: Script
    spacing: Spacing
    outside: OutsideLms
    more_transcripts: list[str]
    """For the LMs only."""
    n_skipped: int
    are_model_labelled: bool = False
    """Such lines cannot tell how good a model is."""


class InputCheck:
    """Collects the problems of all inputs, so that one `InputError` lists them. `skip_bad` only names bad lines."""

    def __init__(
        self,
        settings: Settings,
        workers: Workers,
        left_out: LeftOut,
        *,
        skip_bad: bool,
        kind: str,
        regions: Collection[str],
    ) -> None:
        self.settings, self.workers, self.left_out, self.skip_bad = settings, workers, left_out, skip_bad
        self.script, self.kind, self.regions = Script(), LineFinder(kind).kind, regions
        self.bad_lines: list[InputError] = []
        self.bad_files: list[InputError] = []

    def pages(self, data: Data) -> list[Page]:
        """Of a review, only the accepted lines."""
        pages = read(data, regions=self.regions, on_error=self.bad_lines.append)
        reviewed = list(filter(None, map(Page.reviewed, pages)))
        if pages and not reviewed:
            self.bad_files.append(InputError(f"{pages[0].origin}: no line of this review has been accepted yet."))
        return reviewed

    def adapt(self, pages: Sequence[Page]) -> None:
        """Settle what the training texts decide: the task, the script and, for whole items, their defaults."""
        texts, settings = [line.text for page in pages for line in page.lines if line.text], self.settings
        classifies = settings.task == "classification" or settings.units == "words"
        classifies |= settings.task == "auto" and are_items(texts)
        self.script = script_of(texts, classifies=classifies, units=settings.units)
        if self.script.classes:
            settings = for_whole_items(settings, pages)
        self.settings = replace(settings, task="classification" if classifies else "transcription")
        if classifies:
            log.info(
                f"Each image shows one of {len(set(texts))} classes. If it may show more, give --task transcription."
            )

    def lines(self, pages: Sequence[Page], progress: Progress) -> list[CheckedLine]:
        """Open every image, and return the lines that have both writing and text."""
        lines = []
        for done, findings in enumerate(self.workers.each(LineCheck(self.settings, self.script, self.kind), pages)):
            progress("Checking the lines", done / len(pages))
            for own in findings:
                if isinstance(own, InputError):
                    self.bad_lines.append(own)
                elif isinstance(own, Unused):
                    self.left_out.add(*own)
                else:
                    lines.append(own)
        return lines

    def outside(
        self, lm_text: Sequence[PathLike], lms: Sequence[PathLike], alphabet: Alphabet, spacing: Spacing
    ) -> OutsideLms:
        try:
            return (
                OutsideLms.read(lm_text, lms, alphabet, spacing, self.script, self.settings)
                if alphabet
                else OutsideLms()
            )
        except InputError as error:
            self.bad_files.append(error)
            return OutsideLms()

    def finish(self, **splits: list[CheckedLine]) -> None:
        if problems := self.bad_files + ([] if self.skip_bad else self.bad_lines):
            can_skip = not self.bad_files and any(splits.values())
            advice = " Mend them, or train without those lines by --skip-bad." if can_skip else ""
            summary = f"Training did not start. Problems in the input: {len(problems)}.{advice}"
            raise InputError("\n".join([*map(str, problems), summary]))
        for skipped in self.bad_lines:
            log.warning(f"Skipped: {skipped}")
        for name, lines in splits.items():
            if not lines:
                raise InputError(f"The {name} data has no line with both writing and text.")


def read_inputs(
    pages: list[Page],
    valid: Data | None,
    lm_text: Sequence[PathLike],
    lms: Sequence[PathLike],
    check: InputCheck,
    progress: Progress,
) -> TrainingInputs:
    check.adapt(pages)
    splits = {"training": check.lines(pages, part(progress, 0, 0.8))}
    if valid is not None:
        splits["validation"] = check.lines(check.pages(valid), part(progress, 0.8, 1))
    spacing = Spacing.of(line.tokens for line in splits["training"])
    outside = check.outside(lm_text, lms, count_tokens(splits["training"]), spacing)
    check.finish(**splits)
    script = check.script.with_forms(line.tokens for line in splits["training"])
    return TrainingInputs(
        splits["training"], splits.get("validation", []), script, spacing, outside, [], len(check.bad_lines)
    )


def count_tokens(lines: Sequence[CheckedLine]) -> dict[str, int]:
    return dict(sorted(Counter(token for line in lines for token in line.tokens).items()))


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
