"""Sharing out the time that the user has."""

import re
import time
from dataclasses import dataclass

from hmmocr.errors import UsageError
from hmmocr.progress import log
from hmmocr.settings import Settings
from hmmocr.training.inputs import TrainingInputs
from hmmocr.training.tuning import even_sample

UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
# What a second of the limit buys on one core, such that the GMM alignment and the tuning stay small parts.
TRAINING_CHARACTERS_A_SECOND = 1200
TUNING_CHARACTERS_A_SECOND = 100


@dataclass(frozen=True)
class TimeLimit:
    started: float
    seconds: float

    @classmethod
    def starting_now(cls, limit: float | str | None) -> "TimeLimit | None":
        """From seconds, or from text such as "90s", "10m" or "1.5h"."""
        if limit is None:
            return None
        found = re.fullmatch(r"(\d+\.?\d*) *(s|m|min|h|)", str(limit).strip())
        if not found or not float(found[1]):
            raise UsageError(f"A time limit is a number of seconds, or like 90s, 10m or 1.5h; not {limit!r}.")
        return cls(time.monotonic(), float(found[1]) * UNIT_SECONDS[found[2]])

    def share_of_rest(self, share: float) -> "TimeLimit":
        now = time.monotonic()
        return TimeLimit(now, share * max(1, self.started + self.seconds - now))

    def affordable(self, inputs: TrainingInputs, jobs: int) -> TrainingInputs:
        """With no more lines than can be aligned and learnt from in the time. The LM keeps all the text."""
        lines = even_sample(inputs.lines, self.seconds * jobs * TRAINING_CHARACTERS_A_SECOND)
        kept = set(map(id, lines))
        others = [line.text for line in inputs.lines if id(line) not in kept]
        if others:
            log.warning(f"The time limit allows {len(lines)} evenly spread lines of {len(inputs.lines)}.")
        return inputs._replace(
            lines=lines,
            valid=even_sample(inputs.valid, self.seconds * jobs * TUNING_CHARACTERS_A_SECOND),
            more_transcripts=others,
            n_skipped=inputs.n_skipped + len(others),
        )

    def network_deadline(self, settings: Settings) -> float:
        """Leaves time for what follows the network."""
        reserve = 0.3 * self.seconds if settings.emissions == "tandem" else min(0.1 * self.seconds, 15)
        return self.started + self.seconds - reserve
