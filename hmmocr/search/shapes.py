"""The HMMs that the search may enter: one for each token or, where letters join, for each of its forms."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.topology import MARGIN_UNIT, SKIP, CtcTopology, Topology
from hmmocr.lm.ngram import RESERVED
from hmmocr.text.tokens import END, START
from hmmocr.text.units import NO_UNIT, Units

NO_SHAPE = -1
# How a shape ends: it could not have joined, it joins, or it could have and does not.
FREE, JOINED, UNJOINED = range(3)


class Shapes(NamedTuple):
    """The first shapes are the tokens themselves, unjoined."""

    token: np.ndarray
    first: np.ndarray
    length: np.ndarray
    """0 for a token that is never read."""
    ending: np.ndarray
    following: np.ndarray
    """[ending, token, 2]. The token's shapes that may come after such an ending; then `NO_SHAPE`."""
    log_moves: np.ndarray

    @classmethod
    def of(cls, topology: Topology, units: Units, vocabulary: Sequence[str]) -> "Shapes":
        rows: list[tuple[int, int, int]] = []
        following = np.full((3, len(vocabulary), 2), NO_SHAPE, np.int32)
        for before, after, (index, token) in product((False, True), (False, True), enumerate(vocabulary)):
            joins_back, joins_on = units.joins(token)
            if before <= joins_back and after <= joins_on:
                endings = [JOINED] if before else [FREE] if joins_back else [FREE, UNJOINED]
                following[endings, index, int(after)] = len(rows)
                unit = units.unit(token, before, after) if index >= len(RESERVED) else NO_UNIT
                rows.append(
                    (index, MARGIN_UNIT if token in (START, END) else unit, JOINED if after else UNJOINED * joins_on)
                )
        tokens, own_units, endings_of = np.array(rows, np.int32).T.copy()
        first, length = (
            np.where(own_units != NO_UNIT, own[own_units], 0).astype(np.int32)
            for own in (topology.first_state, topology.lengths)
        )
        shapes = cls(tokens, first, length, endings_of, following, topology.log_moves)
        return shapes._for_ctc() if isinstance(topology, CtcTopology) else shapes

    def _for_ctc(self) -> "Shapes":
        """Each token with its blank, and again without. The ending of the second bars the same token."""
        n_tokens, labels = len(self.token), np.flatnonzero(self.length == 2).astype(np.int32)
        endings, log_moves = np.arange(1, len(labels) + 1, dtype=np.int32), self.log_moves.copy()
        following = np.repeat(self.following[:1], len(labels) + 1, axis=0)
        following[:, labels, 1], following[endings, labels] = n_tokens - 1 + endings, NO_SHAPE
        log_moves[:, SKIP] = -np.inf
        more = labels, self.first[labels], np.ones_like(labels), endings
        token, first, length, ending = map(np.concatenate, zip(self[:4], more, strict=True))
        return Shapes(token, first, length, ending, following, log_moves)
