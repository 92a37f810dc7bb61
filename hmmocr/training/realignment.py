"""Aligning the training lines with a network, and fitting a network's new letters to that alignment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.hmm.topology import Topology, chain_graph, states_of
from hmmocr.hmm.trellis import viterbi
from hmmocr.page_map import BATCH_LINES
from hmmocr.training.corpus import Sample
from hmmocr.training.job import Job, OpticalModel
from hmmocr.training.tape import Aligned

ENOUGH_LINES = 20  # with a new letter


def align_samples(job: Job, model: OpticalModel) -> list[tuple[np.ndarray | None, float]]:
    """Each one's path, and the share of its frames in which the best state is of the aligned unit."""
    scorer, unit_of_state = model.emissions.scorer(job.device), model.topology.unit_of_state

    def align_batch(batch: list[Sample]) -> list[tuple[np.ndarray | None, float]]:
        results: list[tuple[np.ndarray | None, float]] = []
        for sample, scores in zip(batch, scorer([sample.ink for sample in batch]), strict=True):
            graph = chain_graph(model.topology, sample.units)
            if (best := viterbi(graph, scores)) is None:
                results.append((None, 0))
                continue
            agrees = unit_of_state[graph.column[best.states]] == unit_of_state[scores.argmax(1)]
            results.append((best.states, agrees.mean()))
        return results

    return list(job.workers.stream_batches(align_batch, job.samples, BATCH_LINES[job.device]))


def with_new_letters(
    emissions: CnnEmissions, is_new: np.ndarray, topology: Topology, lines: Sequence[Aligned]
) -> CnnEmissions:
    """Each state of a new unit gets the mean output of the states that the network sees in its frames."""
    head, scorer, is_new_state = emissions.network.head, emissions.scorer("cpu"), is_new[topology.unit_of_state]
    assert head is not None
    blend, n_seen = np.eye(topology.n_states, dtype=np.float32), np.zeros(len(is_new), int)
    for sample, path in lines:
        if (is_new & (n_seen < ENOUGH_LINES))[sample.units].any():
            n_seen[sample.units] += 1
            states = states_of(topology, sample.units)[path]
            frames = np.flatnonzero(is_new_state[states])
            np.add.at(blend, (scorer([sample.ink])[0][frames].argmax(1), states[frames]), 1)
    blend /= blend.sum(0)
    network = emissions.network._replace(head=head._replace(weights=head.weights @ blend, bias=head.bias @ blend))
    return replace(emissions, network=network, log_prior=emissions.log_prior @ blend)
