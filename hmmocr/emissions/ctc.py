"""Emissions that another network has already computed."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from hmmocr.document import Line, Page
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import InputError
from hmmocr.formats.corpora.pylaia import line_stem
from hmmocr.formats.posteriors import Posteriors
from hmmocr.text.tokens import SPACE, clean


class CtcEmissions:
    """The columns are the states of a `CtcTopology`: a blank, and then each token with a blank of its own."""

    def __init__(self, posteriors: Posteriors) -> None:
        self.posteriors, symbols = posteriors, posteriors.symbols
        are_special = [
            own != SPACE and (own != clean(own) or (len(own) > 2 and own[0] + own[-1] == "<>")) for own in symbols
        ]
        self.silent = sorted({posteriors.blank, *np.flatnonzero(are_special).tolist()})
        """Such as `<unk>`, which count as blanks."""
        columns = [column for column in range(len(symbols)) if column not in self.silent]
        self.tokens = [symbols[column] for column in columns]
        self.columns = np.array([posteriors.blank, *(own for column in columns for own in (column, posteriors.blank))])

    def of_line(self, page: Page, line: Line) -> np.ndarray:
        """With a frame of blank at each end, for the margins."""
        names = [line_stem(page.stem, line)]
        if line.id:
            names += [f"{page.stem}/{line.id}", f"{page.stem}_{line.id}", line.id]
        else:
            names = [page.name, page.name.removesuffix(Path(page.name).suffix), Path(page.name).name, page.stem, *names]
        if (name := next((own for own in names if own in self.posteriors), None)) is None:
            raise InputError(f'{page.label_of(line)} is not in {self.posteriors.path}, as "{names[-1]}" or otherwise.')
        log_probs = self.posteriors.log_probs(name)
        padded = np.full((len(log_probs) + 2, log_probs.shape[1]), -math.inf, np.float32)
        padded[1:-1], padded[[0, -1], self.posteriors.blank] = log_probs, 0
        if self.silent[1:]:
            padded[:, self.posteriors.blank] = np.logaddexp.reduce(padded[:, self.silent], axis=1)
        return padded[:, self.columns]

    def scorer(self, device: str) -> Scorer:
        """A `ScoredWriting` is rendered straight to its scores."""
        return list

    def summary(self) -> dict[str, Any]:
        return {"kind": "ctc", "file": str(self.posteriors.path), "lines": len(self.posteriors.names)}
