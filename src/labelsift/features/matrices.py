"""Judge what a matrix holds, dense or sparse, and prepare it."""

import re
from typing import Any

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.features import ngrams

MAX_DENSIFIED_WIDTH = 256
_MIN_EMBEDDING_WIDTH = 100
_COMPARED_COLUMNS = 512
_FILLED, _WELL_FILLED = 0.02, 0.3  # shares of the rows
_LEAST_FILLED, _MOST_FILLED, _FILLED_CELLS = 100, 1_000, 20_000_000


def filled_columns(matrix: Any) -> list[int]:
    """Those of a sparse matrix that trees can split on: its numbers and common categories."""
    sample = matrix[:: 1 + matrix.shape[0] // 1_000]
    lengths = np.asarray(sample.power(2).sum(axis=1)).ravel()
    if np.allclose(lengths[lengths > 0], 1, atol=0.01):  # as of TF-IDF, to be compared whole
        return []
    counts = np.bincount(sample.indices)
    most = np.clip(_FILLED_CELLS // matrix.shape[0], _LEAST_FILLED, _MOST_FILLED)
    commonest = np.argsort(-counts, kind="stable")[:most]
    filled = commonest[counts[commonest] > _FILLED * sample.shape[0]]
    share = counts[filled].sum() / counts.sum()
    if share > 0.9 and matrix.shape[1] <= most:
        return list(range(matrix.shape[1]))
    if share < 2 / 3:  # as of words, whose commonest tell little
        filled = filled[counts[filled] > _WELL_FILLED * sample.shape[0]]
    return np.sort(filled).tolist()


def loud_columns(matrix: Any, filled: list[int]) -> list[int]:
    """Those of the `filled` that would drown all the others, as a price does beside TF-IDF."""
    sample = matrix[:: 1 + matrix.shape[0] // 1_000]
    energy = np.asarray(sample.astype(np.float64).power(2).mean(axis=0)).ravel()
    # A one-hot column has at most 1.
    least = max(np.delete(energy, filled).sum() / 4, 1)
    return [column for column in filled if not energy[column] <= least]


def as_csr(matrix: Any) -> Any:
    from scipy import sparse

    return sparse.csr_matrix(matrix)


def finite(matrix: np.ndarray) -> np.ndarray:
    return matrix if np.isfinite(matrix).all() else np.nan_to_num(matrix, posinf=0, neginf=0)


def named_alike(names: list[str]) -> bool:
    """As an embedding's columns are: by a number, after one word or two."""
    return len({re.sub(r"\d", "", name) for name in names}) <= 2


def looks_like_embedding(matrix: np.ndarray) -> bool:
    """Wide and complete, with rows of unit length, or else with a width that encoders have and
    correlated columns on one scale, in no order. A table can have those too, and needs trees."""
    sample = matrix[:: 1 + len(matrix) // 1000].astype(np.float64).clip(-1e30, 1e30)
    sample = sample[np.nan_to_num(sample).any(axis=1)]  # some rows may have no embedding
    if sample.shape[1] < _MIN_EMBEDDING_WIDTH or not len(sample) or not np.isfinite(sample).all():
        return False
    if np.allclose(np.linalg.norm(sample, axis=1), 1, atol=0.01):
        return True
    spread, usual_width = sample.std(axis=0), sample.shape[1] % 64 == 0 or sample.shape[1] == 300
    if not usual_width or not 0 < spread.max() <= 10 * np.median(spread):
        return False
    sample -= sample.mean(axis=0)
    products = sample @ sample.T
    overlap = (np.square(products).sum() - np.square(products.diagonal()).sum()) + 1e-30
    effective_width = products.trace() ** 2 / overlap
    return bool(effective_width < sample.shape[1] / 2) and _columns_are_peers(sample)


def _columns_are_peers(centred: np.ndarray) -> bool:
    """In a series or a picture neighbours are alike, and in a table some columns stand alone."""
    columns = unit_rows(centred[:, :_COMPARED_COLUMNS].T)
    likeness = columns @ columns.T
    np.fill_diagonal(likeness, 0)
    by_chance = len(likeness) / len(centred)
    in_order = 1 - np.median(likeness.diagonal(1)) < 0.8 * (1 - np.median(likeness))
    alone = len(centred) > 200 and np.median(np.square(likeness).sum(axis=0)) < 1.2 * by_chance
    return not (in_order or alone)


def latent(matrix: Any, bases: dict[str, np.ndarray], key: str) -> np.ndarray:
    """A sparse matrix in its main directions, which one step of subspace iteration finds."""
    if key not in bases:
        probe = np.random.default_rng(0).standard_normal((matrix.shape[0], 128), np.float32)
        sketch = np.linalg.qr(matrix @ (matrix.T @ probe))[0]
        bases[key] = np.ascontiguousarray(unit_rows((matrix.T @ sketch).T).T)
    return matrix @ bases[key]


def side_by_side(matrices: list[Any]) -> Any:
    matrices = [matrix for matrix in matrices if matrix.shape[1]]
    if len(matrices) < 2:
        return matrices[0] if matrices else None
    from scipy import sparse

    return ngrams.unit_sparse_rows(sparse.hstack(matrices, format="csr"))
