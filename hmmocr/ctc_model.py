"""A model whose emissions are another network's CTC outputs."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from hmmocr.document import Page
from hmmocr.emissions.ctc import CtcEmissions
from hmmocr.errors import UsageError
from hmmocr.files import PathLike
from hmmocr.formats.model_file import digest_of
from hmmocr.formats.posteriors import Posteriors
from hmmocr.hmm.topology import CtcTopology
from hmmocr.image.width import WidthModel
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.lexicon import Lexicon
from hmmocr.lm.ngram import NGram
from hmmocr.model import Model
from hmmocr.parallel import batched
from hmmocr.search.beam import SearchWeights
from hmmocr.search.confidence import USUAL
from hmmocr.settings import Settings
from hmmocr.text.spacing import Spacing
from hmmocr.text.tokens import SPACE, tokenize

WITH_LM = SearchWeights(lm_weight=0.5, bonus=0.75, beam=10.0)
SPELLING_ORDER, SPELLING_ENTRIES = 4, 20_000


class CtcModel(Model):
    """With no LM it reads the best path. Its first LM also sets the weights that suit one."""

    def with_language(self, lm: NGram, lexicon: Lexicon | None) -> Model:
        model = super().with_language(lm, lexicon)
        if self.lm.order > 1 or self.lexicon:
            return model
        if lm is self.lm and lexicon is not None:  # unlisted words are spelled like the listed ones
            entries = lexicon.entries[:: -(-len(lexicon.entries) // SPELLING_ENTRIES) or 1]
            lines = (tokenize(SPACE.join(own)) for own in batched(entries, 8))
            model = replace(model, lm=estimate(lines, order=SPELLING_ORDER, vocabulary=model.lm.tokens))
        return model.with_weights(lm_weight=WITH_LM.lm_weight, bonus=WITH_LM.bonus)

    @cached_property
    def digest(self) -> str:
        """Its symbols tell the network, whose other lines may come in another file."""
        return digest_of(self.lm, list(self.alphabet), self.weights.lm_weight)

    @cached_property
    def fingerprint(self) -> str:
        assert isinstance(self.emissions, CtcEmissions)
        state = self.emissions.posteriors.path.stat()
        return f"{super().fingerprint} {state.st_size} {state.st_mtime_ns}"

    def own_pages(self) -> list[Page]:
        """One for each matrix, with no image."""
        assert isinstance(self.emissions, CtcEmissions)
        posteriors = self.emissions.posteriors
        return [Page(name, posteriors.path.with_name("none") / name) for name in posteriors.names]

    def save(self, path: PathLike) -> None:
        raise UsageError("Posteriors are no model that can be saved.")


def load_posteriors(path: PathLike, symbols: PathLike | None = None) -> Model:
    """Open an .npz or .ark file as a model that can read, align and index the lines that the file has.

    `symbols` names its columns, unless an array "symbols" in it or a file syms.txt beside it does.
    """
    emissions = CtcEmissions(Posteriors(path, symbols))
    tokens = emissions.tokens
    return CtcModel(
        settings=Settings(normalize=()),
        alphabet=dict.fromkeys(tokens, 1),
        spacing=Spacing(),
        widths=WidthModel(np.ones(len(tokens) + 1, np.float32), 0.0, 0.0, 0.0),
        topology=CtcTopology.of(len(tokens)),
        emissions=emissions,
        lm=estimate([], order=0, vocabulary=tokens),
        lexicon=None,
        weights=replace(WITH_LM, lm_weight=1.0, bonus=math.log(len(tokens) + 2)),
        calibration=USUAL,
        provenance={},
    )
