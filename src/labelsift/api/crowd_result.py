"""The result of a consensus, as users hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.api.native import native_table
from labelsift.common.errors import InputError
from labelsift.crowd import folder as stored
from labelsift.crowd import tables
from labelsift.crowd.inference import Inference
from labelsift.crowd.votes import Votes
from labelsift.data import Column, Dataset

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Consensus:
    """Items are in the order of the inputs, or else of their first appearance among the votes.

    Tables are of polars or pyarrow if that is what went in, and otherwise of pandas.
    """

    votes: Votes
    inference: Inference
    dataset: Dataset
    used_inputs: bool
    """False if there were none, or if they said nothing about the labels."""
    sources: Sequence[Path] = ()
    groups: Column | None = None

    @property
    def labels(self) -> np.ndarray:
        """Each item's consensus label, in an object array; None where there is no vote."""
        return self.dataset.labels.given

    @property
    def probability(self) -> np.ndarray:
        """That the consensus is right; NaN where there is no vote."""
        return self.inference.probability[:, 0]

    @cached_property
    def items(self) -> Any:
        """`item`, `label`, `probability`, `runner_up`, `votes` and `agreeing`."""
        return native_table(self._items, self.dataset.backend, self.dataset.index)

    @cached_property
    def label_again(self) -> Any:
        """The rows of `items` whose probability is under 0.9, least sure first."""
        index = None if self.dataset.index is None else self.dataset.index[self._unsure]
        return native_table(tables.take(self._items, self._unsure), self.dataset.backend, index)

    @cached_property
    def annotators(self) -> Any:
        """`annotator`, `votes`, `reliability` with its `low` and `high`, and `agreement`."""
        return native_table(self._annotators, self.dataset.backend)

    @cached_property
    def confusions(self) -> Any:
        """`annotator`, `true_label`, `given_label`, `votes` and `share`, commonest first."""
        return native_table(self._confusions, self.dataset.backend)

    @cached_property
    def labelled(self) -> Any:
        """The inputs, any column of groups and `label`, ready for `audit` or `train_model`."""
        import narwhals.stable.v2 as nw

        if (table := stored.labelled_table(self.dataset, self.groups)) is None:
            raise InputError("There are no inputs that a table can hold. Use .labels as y.")
        if self.dataset.backend != "pandas":
            return nw.from_arrow(table, backend=self.dataset.backend).to_native()  # type: ignore[arg-type]
        frame = table.to_pandas()
        return frame if self.dataset.index is None else frame.set_axis(self.dataset.index)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of consensus.json."""
        voted = self._annotators["votes"] > 0
        return {
            "format_version": FORMAT_VERSION,
            "items": len(self.labels),
            "votes": len(self.votes.item),
            "expected_wrong": float(np.nansum(1 - self.probability)),
            "label_again": len(self._unsure),
            "used_inputs": self.used_inputs,
            "input_columns": [column.name for column in self.dataset.columns],
            "ignored_columns": self.dataset.ignored,
            "merged_labels": self.votes.labels.merged,
            "notes": list(self.dataset.notes),
            "annotators": tables.records(tables.take(self._annotators, voted)),
        }

    def save(self, folder: Path | str) -> Path:
        """Write the tables as CSV, the summary, and the inputs with their labels as Parquet."""
        stored.check_destination(folder := Path(folder).expanduser(), self.sources)
        stored.save_consensus(
            folder,
            [
                self._items,
                tables.take(self._items, self._unsure),
                self._annotators,
                self._confusions,
            ],
            self.summary,
            stored.labelled_table(self.dataset, self.groups),
        )
        return folder

    @cached_property
    def _items(self) -> tables.Columns:
        return tables.item_table(self.votes, self.inference)

    @cached_property
    def _unsure(self) -> np.ndarray:
        return tables.unsure_items(self.inference)

    @cached_property
    def _annotators(self) -> tables.Columns:
        return tables.annotator_table(self.votes, self.inference)

    @cached_property
    def _confusions(self) -> tables.Columns:
        return tables.confusion_table(self.votes, self.inference)

    def __repr__(self) -> str:
        return (
            f"<Consensus of {len(self.votes.annotators):,} annotators on {len(self.labels):,} "
            f"items: {len(self._unsure):,} to label again>"
        )
