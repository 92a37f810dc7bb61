import numpy as np

from hmmocr.hmm.topology import left_to_right, states_of
from hmmocr.training.corpus import Sample
from hmmocr.training.segmentation import Segmentation
from hmmocr.training.splicing import splice


def test_spliced_letters_keep_their_states_and_get_new_neighbours(rng):
    topology, lines = left_to_right(np.array([1, 2, 3, 4]), log_skip=-4), []
    for _ in range(20):
        cuts = Segmentation(np.array([0, 1, 2, 3, 0]), np.cumsum([0, *rng.integers(4, 9, 5)]))
        ink = np.tile(cuts.even_states(topology).repeat(2).astype(np.uint8), (40, 1))  # each frame shows its state
        lines.append((Sample("", ink, cuts.units, False, None), cuts.even_path(topology)))
    sample, path = splice(lines, topology, 3, rng)
    np.testing.assert_array_equal(states_of(topology, sample.units)[path].repeat(2), sample.ink[7])
    assert path[0] == 0 and set(np.diff(path)) == {0, 1} and path[-1] == topology.lengths[sample.units].sum() - 1
    assert len(set(zip(sample.units[1:-2], sample.units[2:-1], strict=True))) == 9
