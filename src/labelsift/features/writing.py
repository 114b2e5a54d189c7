"""A data set's text columns: what the encoder gets of them, and their n-grams."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from labelsift.data.dataset import Column
from labelsift.features import ngrams, text_columns, wrappings
from labelsift.features.matrices import side_by_side
from labelsift.features.openings import shared_openings, shortened

_PLANNING_ROWS = 200_000  # each text counts for some bytes, so these tell whether there are many


def plan_writing(columns: Sequence[Column], plans: dict[str, Any]) -> Writing:
    """Add to a `Featurizer`'s plans how to read these columns, and give their first rows."""
    first = [replace(c, values=c.values[:_PLANNING_ROWS]) for c in columns if c.kind == "text"]
    plans["wrapped"] = [at for at, c in enumerate(first) if wrappings.are_wrapped(c.values)]
    plans["pages"] = [at for at in plans["wrapped"] if wrappings.are_pages(first[at].values)]
    plans["both ends"] = True  # before format 7, n-grams read only the beginning
    writing = Writing(first, plans)
    if len(first) > 1:
        plans["texts"] = text_columns.fit_texts(writing.cells)
    elif first:
        plans["shared opening"] = shared_openings(writing.cells[0])
    if wrappings.have_handles(writing.joined):
        plans["usual handles"] = wrappings.usual_handles(writing.joined)
    return writing


class Writing:
    """Each list of texts has one for each row, or is empty where there is no such text."""

    def __init__(self, columns: Sequence[Column], plans: dict[str, Any]) -> None:
        self._plans = plans
        self._given = [column.values for column in columns if column.kind == "text"]
        self.cells: text_columns.Texts = [
            [*map(wrappings.unwrapped, cells)] if at in plans.get("wrapped", ()) else cells
            for at, cells in enumerate(self._given)
        ]

    @property
    def _several(self) -> text_columns.Plan:
        return self._plans.get("texts", {})

    @cached_property
    def joined(self) -> list[str]:
        if self.cells and self._several:
            return text_columns.joined(self.cells, self._several)
        # A model of format 1 has no plan for several columns, and perhaps no opening.
        texts = ["\n".join(filter(None, row)) for row in zip(*self.cells, strict=True)]
        return shortened(texts, self._plans.get("shared opening", ""))

    @property
    def own_words(self) -> list[str]:
        return text_columns.own_words(self.cells, self._several)

    @property
    def compared(self) -> list[list[str]]:
        return text_columns.compared(self.cells, self._several) if self._several else []

    @property
    def is_pair(self) -> bool:
        """Whether the `compared` texts are also embedded alone."""
        return bool(self._several.get("pair"))

    @property
    def has_roles(self) -> bool:
        """Whether the models learn which column said what. Before format 7 they did not."""
        return bool(self._several.get("roles"))

    def for_encoder(self, texts: list[str]) -> list[str]:
        if (usual := self._plans.get("usual handles")) is None:
            return texts
        return [wrappings.without_handles(text, usual) for text in texts]

    def ngrams(self, arrays: dict[str, np.ndarray]) -> Any:
        """Of the joined text and, counting as much together, of each column and of any markup."""
        parts = text_columns.in_order(self.cells, self._several) if self.has_roles else []
        parts += [[page or "" for page in self._given[at]] for at in self._plans.get("pages", ())]
        whole = self._weighed(self.joined, arrays, "")
        each = [self._weighed(texts, arrays, f" of part {at}") for at, texts in enumerate(parts)]
        if (apart := side_by_side(each)) is None:
            return whole
        return side_by_side([whole, apart])

    def _weighed(self, texts: Sequence[str], arrays: dict[str, np.ndarray], part: str) -> Any:
        counts = ngrams.count_ngrams(texts, both_ends="both ends" in self._plans)
        kept, weights = f"ngrams{part}", f"ngram weights{part}"
        if kept not in arrays:
            arrays[kept], arrays[weights] = ngrams.fit_weights(counts)
        return ngrams.weigh(counts, arrays[kept], arrays[weights])

    @property
    def in_other_script(self) -> bool:
        """An English encoder makes little of these, so n-grams must also help find neighbours."""
        sample = [text[:200] for text in self.joined[:: 1 + len(self.joined) // 500]]
        latin = [len(text.encode("latin-1", "ignore")) >= 0.7 * len(text) for text in sample]
        return bool(np.mean(latin) < 0.8)
