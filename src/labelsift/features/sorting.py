"""Sort the columns that need no encoder into a table, embeddings and sparse matrices.

`plans` and `arrays` are a `Featurizer`'s state. What they lack is learnt from these rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from labelsift.data.dataset import Column
from labelsift.features import matrices, ngrams, tables
from labelsift.features.derived import derived_columns, plan_derived, still_read

_CELL_KINDS = ("date", "category")


class Sorted(NamedTuple):
    cells: list[Column]
    embeddings: list[np.ndarray]
    sparse: list[Any]
    gaps: list[np.ndarray]
    """Masks of the rows that are empty in some of the `cells`."""


def sort_columns(
    columns: Sequence[Column], plans: dict[str, Any], arrays: dict[str, np.ndarray]
) -> Sorted:
    if "table" not in plans:  # before format 6, models went without
        plans["derived"] = plan_derived(columns)
    derived = plans.get("derived", ())
    given = [column for column in columns if column.kind in _CELL_KINDS]
    cells = [column for column in still_read(columns, derived) if column.kind in _CELL_KINDS]
    found = Sorted(cells, [], [], [tables.empty_rows(given)] if given else [])
    for number, (matrix, names) in enumerate(_numeric(columns)):
        key, is_sparse = f"matrix {number} is an embedding", not isinstance(matrix, np.ndarray)
        # New rows go the way that the training rows went, however they are stored.
        was_sparse = f"filled columns {number}" in plans or f"basis {number}" in arrays
        wide = matrix.shape[1] > matrices.MAX_DENSIFIED_WIDTH
        if was_sparse or (is_sparse and wide and key not in plans):
            _add_sparse(found, number, matrices.as_csr(matrix), plans, arrays)
            continue
        matrix = matrix.toarray() if is_sparse else matrix
        if key not in plans:
            plans[key] = matrices.named_alike(names) and matrices.looks_like_embedding(matrix)
        if plans[key]:
            found.embeddings.append(matrices.finite(matrix.astype(np.float32, copy=False)))
        else:
            cells.append(Column(f"matrix {number}", "vector", matrix))
            found.gaps.append(tables.empty_rows(cells[-1:]))
    cells += derived_columns(columns, derived)
    return found


def _numeric(columns: Sequence[Column]) -> list[tuple[Any, list[str]]]:
    """Each matrix, with the names of its columns if they have any. The plain numbers come first."""
    found = [(column.values, list[str]()) for column in columns if column.kind == "vector"]
    if numbers := [column for column in columns if column.kind == "number"]:
        matrix = np.stack([column.values for column in numbers], axis=1)
        found.insert(0, (matrix, [column.name for column in numbers]))
    return found


def _add_sparse(
    found: Sorted, number: int, matrix: Any, plans: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    if "table" not in plans:  # a model of format 1 has a table but not these
        plans[f"filled columns {number}"] = filled = matrices.filled_columns(matrix)
        plans[f"loud columns {number}"] = matrices.loud_columns(matrix, filled)
    if filled := plans.get(f"filled columns {number}", []):
        found.cells.append(Column(f"matrix {number}", "vector", matrix[:, filled].toarray()))
    all_filled = len(filled) == matrix.shape[1]
    if table_only := filled if all_filled else plans.get(f"loud columns {number}"):
        found.gaps.append(~found.cells[-1].values.any(axis=1))
        matrix = matrix[:, np.setdiff1d(np.arange(matrix.shape[1]), table_only)]
    if not all_filled:
        found.sparse.append(ngrams.unit_sparse_rows(matrix))
        found.embeddings.append(matrices.latent(found.sparse[-1], arrays, f"basis {number}"))
