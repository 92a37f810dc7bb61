"""Linear maps to fewer dimensions: PCA, and LDA over aligned states."""

from typing import NamedTuple

import numpy as np

from hmmocr.kernels import finite_kernel

LDA_SHRINKAGE = 0.2  # the share of each feature's variance that is taken to be independent noise


class Projection(NamedTuple):
    matrix: np.ndarray
    offset: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return features @ self.matrix + self.offset


class Scatter(NamedTuple):
    """The sums that both projections need. Those of two sets of frames add up, field by field."""

    products: np.ndarray
    class_sums: np.ndarray
    class_counts: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, classes: np.ndarray, n_classes: int) -> "Scatter":
        sums = np.zeros((n_classes, features.shape[1]))
        _add_rows(features, classes.astype(np.int32), sums)
        return cls((features.T @ features).astype(np.float64), sums, np.bincount(classes, minlength=n_classes))

    def plus(self, other: "Scatter") -> "Scatter":
        return Scatter(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        n_frames = self.class_counts.sum()
        mean = self.class_sums.sum(0) / n_frames
        return mean, self.products / n_frames - np.outer(mean, mean)


def pca(scatter: Scatter, n_dimensions: int, *, standardize: bool = False) -> Projection:
    """The directions of most variance, each scaled to variance 1."""
    mean, covariance = scatter.moments()
    scale = (np.diag(covariance) + _noise(covariance)) ** -0.5 if standardize else np.ones(len(mean))
    variances, directions = _leading(covariance * np.outer(scale, scale), n_dimensions)
    return _centred(scale[:, None] * directions / np.sqrt(variances + _noise(covariance)), mean)


def lda(scatter: Scatter, n_dimensions: int) -> Projection:
    """The directions that part the classes best, scaled to a variance of about 1 within a class."""
    mean, covariance = scatter.moments()
    counts = scatter.class_counts[:, None]
    offsets = (scatter.class_sums - counts * mean) / np.sqrt(counts.clip(min=1) * counts.sum())
    between = offsets.T @ offsets
    within = covariance - between + np.diag(LDA_SHRINKAGE * np.diag(covariance) + _noise(covariance))
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    _, directions = _leading(whitening.T @ between @ whitening, n_dimensions)
    return _centred(whitening @ directions, mean)


def _noise(covariance: np.ndarray) -> float:
    """A variance that keeps constant features from being divided by zero."""
    return 1e-4 * float(np.diag(covariance).mean()) + 1e-8


def _leading(matrix: np.ndarray, n_dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:n_dimensions].clip(min=0), vectors[:, ::-1][:, :n_dimensions]


def _centred(matrix: np.ndarray, mean: np.ndarray) -> Projection:
    return Projection(np.ascontiguousarray(matrix, np.float32), (-mean @ matrix).astype(np.float32))


@finite_kernel
def _add_rows(features: np.ndarray, classes: np.ndarray, sums: np.ndarray) -> None:
    for frame in range(len(features)):
        row = sums[classes[frame]]
        for index in range(len(row)):
            row[index] += features[frame, index]
