import numpy as np
import pytest

import hmmocr
from examples.make_lines import draw_line
from hmmocr import exchange


@pytest.mark.parametrize("text", ["a", "letter", "the ship"])
def test_likelihoods_are_equal_there_and_back(gmm, rng, text):
    frames, hmm = exchange.frames(gmm, draw_line(text, rng)), exchange.to_hmmlearn(gmm, text)
    ours = exchange.log_likelihood(gmm, text, frames)
    assert np.isfinite(ours) and hmm.score(frames) == pytest.approx(ours, rel=1e-5)
    assert exchange.log_likelihood(exchange.from_hmmlearn(gmm, text, hmm), text, frames) == pytest.approx(
        ours, rel=1e-5
    )


def test_what_hmmlearn_learns_comes_back(gmm, rng):
    sequences, hmm = (
        [exchange.frames(gmm, draw_line("ship", rng)) for _ in range(20)],
        exchange.to_hmmlearn(gmm, "ship"),
    )
    hmm.set_params(params="w", n_iter=2).fit(np.concatenate(sequences), list(map(len, sequences)))
    after = exchange.log_likelihood(exchange.from_hmmlearn(gmm, "ship", hmm), "ship", sequences[0])
    assert (
        exchange.log_likelihood(gmm, "ship", sequences[0]) < after == pytest.approx(hmm.score(sequences[0]), rel=1e-5)
    )


def test_what_cannot_be_exchanged_is_refused(gmm, cnn):
    with pytest.raises(hmmocr.UsageError, match="Only gmm"):
        exchange.to_hmmlearn(cnn, "a")
    with pytest.raises(hmmocr.InputError, match="needs"):
        exchange.from_hmmlearn(gmm, "ship", exchange.to_hmmlearn(gmm, "a"))
    hmm = exchange.to_hmmlearn(gmm, "a")
    hmm.transmat_ = np.full_like(hmm.transmat_, 1 / hmm.n_components)
    with pytest.raises(hmmocr.InputError, match="may otherwise only skip"):
        exchange.from_hmmlearn(gmm, "a", hmm)
