"""Which HMM draws a token."""

from collections.abc import Iterable, Sequence

import numpy as np

from hmmocr.text.joining import form, forms_of, joins
from hmmocr.text.tokens import look_alikes

NO_UNIT = -1


class Units:
    """The margin's comes first, then one for each token of the alphabet, then those of joining forms."""

    def __init__(self, alphabet: Iterable[str], forms: Sequence[str] = ()) -> None:
        self.of_token = {token: unit for unit, token in enumerate(alphabet, 1)}
        self.of_form = {own: unit for unit, own in enumerate(forms, len(self.of_token) + 1)}

    def __len__(self) -> int:
        return 1 + len(self.of_token) + len(self.of_form)

    def unit(self, token: str, before: bool = False, after: bool = False) -> int:
        """A token that training never saw borrows from its base letter or other case, or else has `NO_UNIT`."""
        like = token if token in self.of_token else next(filter(self.of_token.get, look_alikes(token)), "")
        return self.of_form.get(form(like, before, after)) or self.of_token.get(like, NO_UNIT)

    def of(self, tokens: Sequence[str]) -> np.ndarray:
        if not self.of_form:
            return np.array([self.of_token.get(token) or self.unit(token) for token in tokens], np.int32)
        forms = zip(tokens, forms_of(tokens), strict=True)
        return np.array(
            [self.unit(token, own[0] != token[0], not own.endswith(token)) for token, own in forms], np.int32
        )

    def joins(self, token: str) -> tuple[bool, bool]:
        return joins(token) if self.of_form else (False, False)
