"""Make one text of a row's several text columns, and compare the two longest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelsift.features.ngrams import CASELESS, count_ngrams
from labelsift.features.openings import shared_openings, shortened

Plan = dict[str, Any]
"""What was learnt about the columns, as JSON values."""
Texts = Sequence[Sequence[str | None]]
"""The cells of each text column."""

_READ_CHARACTERS = 500  # about what the encoder reads
_LEAST_COMPARED, _PAIR_RATIO = 18, 2.5


def fit_texts(columns: Texts) -> Plan:
    """Shorter columns go first, or a long one would keep the encoder from reading them."""
    samples = [[text or "" for text in cells[:: 1 + len(cells) // 1_000]] for cells in columns]
    openings = list(map(shared_openings, samples))
    lengths = [
        np.mean([len(text.encode(errors="replace")) for text in shortened(sample, opening)])
        for sample, opening in zip(samples, openings, strict=True)
    ]
    shorter, longer = sorted(lengths)[-2:]
    return {
        "order": np.argsort(lengths, kind="stable").tolist(),
        "openings": openings,
        "repeated": [_are_repeated(cells[:20_000]) for cells in columns],
        "roles": True,
        "compared": bool(shorter >= _LEAST_COMPARED),
        "pair": bool(shorter >= max(_LEAST_COMPARED, longer / _PAIR_RATIO)),
    }


def joined(columns: Texts, plan: Plan) -> list[str]:
    """Each column's beginning, and then what is left of each."""
    share = _READ_CHARACTERS // len(columns)

    def join(row: tuple[str, ...]) -> str:
        parts = [(text, max(text.find(" ", share, share + 20), share)) for text in row]
        pieces = [text[:cut] for text, cut in parts] + [text[cut:] for text, cut in parts[::-1]]
        return "\n".join(filter(None, pieces))

    return list(map(join, zip(*in_order(columns, plan), strict=True)))


def own_words(columns: Texts, plan: Plan) -> list[str]:
    """Without a context that many rows share, such as a product's description, which would drown
    the rest in an embedding. Nothing where there is none, or nothing else."""
    repeated = plan.get("repeated", ())
    if all(repeated) or not any(repeated):
        return []
    return joined(columns, plan | {"order": [at for at in plan["order"] if not repeated[at]]})


def compared(columns: Texts, plan: Plan) -> list[list[str]]:
    """The two longest, unless one is a word or two.

    Labels such as "duplicate" depend on their likeness, which no model finds in the joined text.
    """
    return in_order(columns, plan)[-2:] if plan["compared"] else []


def shared_wording(shorter: Sequence[str], longer: Sequence[str]) -> np.ndarray:
    """For each row, the share of the shorter text's n-grams that the longer one has too."""
    own, other = (count_ngrams(texts)[:, CASELESS].astype(bool) for texts in (shorter, longer))
    return own.multiply(other).getnnz(axis=1) / (own.getnnz(axis=1) + 1)


def _are_repeated(cells: Sequence[str | None]) -> bool:
    texts = list(filter(None, cells))
    return 4 * len(set(texts)) < len(texts)


def in_order(columns: Texts, plan: Plan) -> list[list[str]]:
    return [
        shortened([text or "" for text in columns[place]], plan["openings"][place])
        for place in plan["order"]
    ]
