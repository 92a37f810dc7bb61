"""Noticing that a model cannot read the writing that it is given."""

from collections.abc import Iterable

from hmmocr.progress import log

TELLING_WORDS = 150
LEAST_WORDS = 4
POOR_CONFIDENCE = 0.4


class Legibility:
    """Judges each stretch of words, and warns once."""

    def __init__(self) -> None:
        self.total, self.n_words, self.has_judged, self.has_warned = 0.0, 0, False, False

    def add(self, confidences: Iterable[float]) -> None:
        for confidence in confidences:
            self.total, self.n_words = self.total + confidence, self.n_words + 1
        if self.n_words >= TELLING_WORDS:
            self._judge()

    def finish(self) -> None:
        """A few words that are left over from a long run tell nothing."""
        if not self.has_judged:
            self._judge()

    def _judge(self) -> None:
        self.has_judged = True
        if not self.has_warned and self.n_words >= LEAST_WORDS and self.total < POOR_CONFIDENCE * self.n_words:
            self.has_warned = True
            log.warning(
                f"The model cannot read this script or hand well: it expects {self.total / self.n_words:.0%} of the "
                "words to be right. Transcribe a page with `hmmocr review`, and learn from it with `hmmocr train`."
            )
        self.total, self.n_words = 0.0, 0
