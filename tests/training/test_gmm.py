from functools import partial

import numpy as np
import pytest

import hmmocr
from hmmocr.hmm.topology import left_to_right
from hmmocr.parallel import Workers
from hmmocr.training.alignment import Occupancy, align, reestimate_loops
from hmmocr.training.mixture_fitting import fit_mixtures, join_occupancies

QUICK = {"emissions": "gmm", "distorted_copies": 0, "viterbi_passes": 1, "mixtures": 4}


@pytest.mark.parametrize("soft", [True, False], ids=["baum-welch", "viterbi"])
def test_the_likelihood_never_falls(rng, soft):
    topology, means = left_to_right(np.array([1, 3, 2]), log_skip=-3), rng.normal(size=(3, 2))
    texts = [np.array([0, *rng.integers(1, 3, 5), 0]) for _ in range(30)]
    lines = [np.repeat(means[units], rng.integers(3, 7, len(units)), axis=0) for units in texts]
    lines = [(line + rng.normal(size=line.shape)).astype(np.float32) for line in lines]
    frames, first_frames = np.concatenate(lines), np.cumsum([0, *map(len, lines[:-1])])
    fit = partial(fit_mixtures, frames, workers=Workers(1), n_states=6, prior_frames=0)
    mixtures, totals = fit(Occupancy.of_path(rng.integers(6, size=len(frames))), max_gaussians=2), []
    for _ in range(12):
        found = [align(partial(mixtures.scores, x), topology, u, soft=soft) for x, u in zip(lines, texts, strict=True)]
        totals.append(sum(own.log_likelihood for own in found))
        topology = reestimate_loops(topology, found, prior=1e-9)
        mixtures = fit(join_occupancies([own.occupancy for own in found], first_frames), start=mixtures)
    assert np.diff(totals).min() > -1e-2 and totals[-1] > totals[0] + 20


def test_splitting_finds_the_modes(rng):
    frames = (rng.normal(size=(900, 2)) + np.repeat([[-5, 0], [5, 0]], [300, 600], axis=0)).astype(np.float32)
    fit = partial(fit_mixtures, frames, Occupancy.of_path(np.zeros(900)), Workers(1), n_states=1)
    found = fit(start=fit(start=fit(max_gaussians=2))).gaussians
    order = found.means[:, 0].argsort()
    np.testing.assert_allclose(found.weights[order], [1 / 3, 2 / 3], atol=0.02)
    np.testing.assert_allclose(found.means[order], [[-5, 0], [5, 0]], atol=0.3)


def test_a_copy_takes_the_occupancy_of_the_frames_that_it_shows():
    occupancy = Occupancy(np.array([0, 1, 1, 3]), np.array([7, 7, 8, 9]), np.array([1, 0.4, 0.6, 1]))
    warped = occupancy.warped(np.array([1, 1, 2, 3]))
    assert [own.tolist() for own in warped] == [[0, 0, 1, 1, 3], [7, 8, 7, 8, 9], [0.4, 0.6, 0.4, 0.6, 1]]


@pytest.mark.parametrize(
    "choice",
    [
        {"features": "pixels", "projection": "pca"},
        {"features": "geometric"},
        {"lengths": "quantile", "skip_cost": np.inf},
        {"viterbi_passes": 0, "baum_welch_passes": 2},
        {"lm_order": 0},
        {"lm_order": 12, "normalize": "none"},
    ],
    ids=str,
)
def test_every_choice_learns_to_read(lines, unseen, choice):
    assert hmmocr.evaluate(unseen, model=hmmocr.train(lines, **QUICK | choice)).cer < 15


def test_lengths_follow_the_letters_unless_fixed(lines, gmm):
    states = hmmocr.info(gmm)["states"]
    assert states["m"] > states["e"] > states["i"]
    assert set(hmmocr.info(hmmocr.train(lines[:10], lengths="fixed", states=3, **QUICK))["states"].values()) == {3}


def test_lines_with_fewer_frames_than_states_are_counted_and_named(lines, caplog, rng):
    from examples.make_lines import draw_line

    narrow = draw_line("ill ill till", rng), "ill ill till"
    model = hmmocr.train([*lines[:30], narrow], lengths="fixed", states=4, skip_cost=np.inf, **QUICK)
    assert '"image 31" is left out of training: the image has too few frames' in caplog.text
    assert model.provenance["lines_left_out"] == caplog.text.count("left out")
    with pytest.raises(hmmocr.InputError, match="fewer states"):
        hmmocr.train(lines[:5], lengths="fixed", states=30, **QUICK)


def test_graphemes_take_the_place_of_the_window_and_keep_their_boxes(lines, unseen, gmm):
    model = hmmocr.train(lines, emissions="gmm", frames="graphemes", distorted_copies=2)
    assert hmmocr.evaluate(unseen, model=model).cer < 10
    (by_graphemes,), (by_window,) = (hmmocr.recognize(unseen[0], own, lattices=True)[0].lines for own in (model, gmm))
    assert by_graphemes.lattice.frame[-1] < 0.7 * by_window.lattice.frame[-1]
    assert by_graphemes.words[-1].box == pytest.approx(by_window.words[-1].box, abs=10)
