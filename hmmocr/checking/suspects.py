"""Ranking transcribed lines by how badly their texts fit their images."""

from collections.abc import Sequence
from dataclasses import dataclass

from hmmocr.alignment.task import align_lazily
from hmmocr.document import Page
from hmmocr.model import Model
from hmmocr.progress import Progress


@dataclass(frozen=True)
class Suspect:
    line: str
    text: str
    confidence: float
    """That the text is right."""
    word: str
    """The one that fits worst."""
    word_number: int


def rank_lines(pages: Sequence[Page], model: Model, kind: str, jobs: int | None, progress: Progress) -> list[Suspect]:
    """All that can be opened, worst first."""
    transcribed = [page.unreviewed() for page in pages if page.text]
    suspects = []
    for done, page in enumerate(align_lazily(transcribed, model, kind=kind, jobs=jobs, on_error=lambda error: None)):
        progress("Aligning", done / len(transcribed))
        for line in page.lines:
            # Ink that is unaccounted for lowers both words beside it, and the letters tell which one is at fault.
            doubts = [
                (
                    round(word.confidence or 0, 2),
                    sum(own.confidence or 0 for own in word.glyphs) / max(1, len(word.glyphs)),
                )
                for word in line.words
            ]
            if line.text:
                worst = doubts.index(min(doubts)) if doubts else 0
                word = line.words[worst].text if doubts else ""
                suspects.append(Suspect(page.label_of(line), line.text, line.confidence or 0.0, word, worst + 1))
    return sorted(suspects, key=lambda own: own.confidence)
