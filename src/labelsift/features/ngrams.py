"""Word and character n-grams, which work in any language. Hashed a block of texts at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from labelsift.common.parallel import blocks, thread_map

_BITS = 20
_MAX_CHARACTERS, _ENDING = 4_000, 1_500
_CHARACTER_GRAM = 4
_FIRST_IDEOGRAPH = 0x2E80  # from here on scripts have no spaces, so each character is a word
_BASE = np.uint64(0x9E3779B97F4A7C15)
CASELESS = slice(2 << _BITS)
"""The columns of the n-grams that are the same in any letter case."""


def count_ngrams(texts: Sequence[str], both_ends: bool = False) -> Any:
    """A CSR matrix of counts. A third of its columns each is for words and word pairs, for runs of
    characters, and for such runs as they are written, where they have a capital."""
    from scipy import sparse

    def read(text: str) -> str:
        if both_ends and len(text) > _MAX_CHARACTERS:
            text = f"{text[: _MAX_CHARACTERS - _ENDING - 1]} {text[-_ENDING:]}"
        return f" {' '.join(text[:_MAX_CHARACTERS].split())} "

    def count(block: slice) -> Any:
        rows, columns = _hashed_ngrams(list(map(read, texts[block])))
        cells, counts = np.unique(rows << (_BITS + 2) | columns, return_counts=True)
        starts = np.searchsorted(cells >> (_BITS + 2), np.arange(block.stop - block.start + 1))
        entries = counts.astype(np.float32), cells & ((4 << _BITS) - 1), starts
        return sparse.csr_matrix(entries, shape=(len(starts) - 1, 3 << _BITS))

    return sparse.vstack(list(thread_map(count, blocks(len(texts), 500))), format="csr")


def fit_weights(counts: Any) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams that occur in two texts or more, and their inverse document frequencies."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    kept = np.flatnonzero(frequency >= 2)
    weights = 1 + np.log((1 + counts.shape[0]) / (1 + frequency[kept]))
    # A word brings several character grams with it, which would otherwise drown it.
    weights[kept >= 1 << _BITS] *= 0.6
    return kept, weights.astype(np.float32)


def weigh(counts: Any, kept: np.ndarray, weights: np.ndarray) -> Any:
    """TF-IDF rows of unit length."""
    matrix = counts[:, kept]
    matrix.data = (1 + np.log(matrix.data)) * weights[matrix.indices]
    return unit_sparse_rows(matrix)


def unit_sparse_rows(matrix: Any) -> Any:
    matrix = matrix.astype(np.float32)
    lengths = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel())
    matrix.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(matrix.indptr))
    return matrix


def _hashed_ngrams(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    points, owner = _characters([text.casefold() for text in texts])
    alone = _where(
        points, lambda c: ord(c) >= _FIRST_IDEOGRAPH or (c.isascii() and not c.isalnum())
    )
    starts = np.flatnonzero(alone | np.roll(alone, 1))
    place = np.arange(len(points)) - np.repeat(starts, np.diff(starts, append=len(points)))
    words = np.add.reduceat(_mix(points << np.uint64(32) | place.astype(np.uint64)), starts)
    real = points[starts] != ord(" ")
    words, word_owner = words[real], owner[starts][real]

    found = [
        (*_runs(words, word_owner, 1), 0),
        (*_runs(words, word_owner, 2), 0),
        (*_runs(points, owner, _CHARACTER_GRAM), 1 << _BITS),
        (*_runs_with_capitals(texts), 2 << _BITS),
    ]
    columns = [(h >> np.uint64(64 - _BITS)).astype(np.int64) + offset for _, h, offset in found]
    return np.concatenate([rows for rows, _, _ in found]), np.concatenate(columns)


def _characters(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Their code points end to end, and the text that each belongs to."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    return points, np.repeat(np.arange(len(texts)), [len(text) for text in texts])


def _where(points: np.ndarray, holds: Callable[[str], bool]) -> np.ndarray:
    alphabet = np.flatnonzero(np.bincount(points.astype(np.intp)))
    answers = np.zeros(alphabet[-1] + 1, bool)
    answers[alphabet] = [holds(chr(point)) for point in alphabet]
    return answers[points]


def _runs_with_capitals(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    points, owner = _characters(texts)
    rows, hashes = _runs(points, owner, _CHARACTER_GRAM)
    # The hash of a run of zeros is zero.
    capital = _runs(_where(points, str.isupper), owner, _CHARACTER_GRAM)[1] > 0
    return rows[capital], hashes[capital]


def _runs(tokens: np.ndarray, owner: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The text and the hash of each run of `length` tokens that lies within one text."""
    count = max(len(tokens) - length + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for step in range(length):
        hashes = hashes * _BASE + tokens[step : step + count]
    inside = owner[:count] == owner[length - 1 : length - 1 + count]
    return owner[:count][inside], _mix(hashes[inside])


def _mix(values: np.ndarray) -> np.ndarray:
    values = values * _BASE
    return (values ^ values >> np.uint64(29)) * _BASE
