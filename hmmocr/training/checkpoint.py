"""The state of a network's training, and the file from which an interrupted run resumes."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hmmocr import __version__
from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.errors import InputError
from hmmocr.formats.model_file import load_record
from hmmocr.hmm.topology import Topology
from hmmocr.progress import log
from hmmocr.training.job import Job


@dataclass(frozen=True)
class Checkpoint:
    fingerprint: str
    network: str
    topology: Topology
    paths: np.ndarray
    """Each line's path through its chain graph, end to end. A line that is left out has -1."""
    log_prior: np.ndarray
    parameters: np.ndarray
    averaged: np.ndarray
    adam_moments: np.ndarray
    norm_moments: np.ndarray
    step: int
    done: float
    """The share of the schedule."""
    rate_scale: float
    blind: CnnEmissions | None
    left_out: tuple[str, ...]


def fingerprint(job: Job) -> str:
    """The same for two runs only if one can go on from the other."""
    digest = hashlib.sha256(f"{__version__} {job.settings} {job.start and job.start.model.digest}".encode())
    for sample in job.samples:
        digest.update(sample.ink.tobytes() + sample.units.tobytes() + bytes([sample.held_back]))
    return digest.hexdigest()


def resumable(path: Path | None, wanted: str) -> Checkpoint | None:
    if path is None or not path.exists():
        return None
    try:
        checkpoint = load_record(Checkpoint, path)
    except InputError:
        log.warning(f"{path} is damaged, so training starts afresh.")
        return None
    if checkpoint.fingerprint != wanted:
        log.warning(f"{path} is from other lines or settings, so training starts afresh.")
        return None
    log.info(f"Resuming from {path}, {checkpoint.done:.0%} of the way.")
    return checkpoint
