"""A program that searches one empty line, so that the search's kernels are in Numba's cache."""

import numpy as np

from hmmocr.loading import load
from hmmocr.search.confidence import Evidence
from hmmocr.search.paths import best_path

if __name__ == "__main__":
    model = load()
    scores = np.zeros((20, model.topology.n_states), np.float32)
    lattice = model.search(scores)
    Evidence.of(lattice, best_path(lattice), scores, model.alphabet, model.knows)
