"""Small array functions. SciPy has some of them, but takes longer to import than a small audit."""

import numpy as np

_SHORT_ROW = 32


def by_column(matrix: np.ndarray) -> np.ndarray:
    """Laid out so that NumPy finds its rows' sums and maxima quickly even if they are short."""
    return np.asfortranarray(matrix) if matrix.shape[1] < _SHORT_ROW else matrix


def softmax(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=axis, keepdims=True))
    powers /= powers.sum(axis=axis, keepdims=True)
    return powers


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def logit(p: np.ndarray, floor: float = 1e-5) -> np.ndarray:
    """Log-odds, kept finite by `floor`."""
    return np.log((np.maximum(p, 0) + floor) / (np.maximum(1 - p, 0) + floor))


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    return (codes[:, None] == np.arange(n_classes)).astype(np.float32)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = (-2 * rows) @ others.T
    squares += np.einsum("ij,ij->i", others, others)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.maximum(squares, 0, out=squares)


def ranks(values: np.ndarray) -> np.ndarray:
    """For each value, the share of values below it; ties share the middle."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(values))[inverse]


def sums_by(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the sum of all that have its key."""
    places = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
    return np.bincount(places.ravel(), values.ravel())[places]


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of two arrays of numbers from 0: both sides of each pair that occurs, in sorted order."""
    width = int(second.max(initial=0)) + 1
    pairs = np.unique(first.astype(np.int64) * width + second, return_counts=True)[0]
    return np.divmod(pairs, width)


def hash_rows(matrix: np.ndarray) -> np.ndarray:
    """A uint64 for each row of numbers, equal for rows that are equal in 32 bits."""
    bits = (matrix.astype(np.float32, copy=False) + np.float32(0)).view(np.uint32)
    factors = np.random.default_rng(0).integers(1 << 63, size=bits.shape[1], dtype=np.uint64)
    return np.einsum("ij,j->i", bits, factors * np.uint64(2) + np.uint64(1), dtype=np.uint64)


def place_in_class(codes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, how many of its class come before it, lowest score first."""
    order = np.lexsort((scores, codes))
    places = np.empty(len(codes), np.intp)
    places[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return places
