"""Make a `DataLoader` say which rows each batch holds."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, Subset

from labelsift.common.errors import InputError

Join = Callable[[torch.Tensor, Any], Any]


def numbered(loader: Any, count: int) -> DataLoader:
    """A copy of the loader that yields `(indices, batch)`. `count` is the number of labels."""
    if hasattr(loader, "base_dataloader"):
        raise InputError(
            "Number the loader before accelerate prepares it: "
            "accelerator.prepare(record.numbered(loader))."
        )
    loader = copy.copy(loader)
    number_in_place(loader, count, _pair)
    return loader


def number_in_place(loader: Any, count: int, join: Join) -> None:
    """The indices travel with their batch, so no sampler or worker can put them out of step."""
    if not isinstance(loader, DataLoader) or isinstance(loader.dataset, IterableDataset):
        raise InputError(
            "Only a DataLoader over a data set with row numbers can be recorded unaided. Put the "
            "indices in your batches, and call the recorder's update and end_epoch yourself."
        )
    dataset = _Numbered(loader.dataset, _positions(loader.dataset, count))
    # A loader refuses a new data set by assignment, and building another would lose its subclass.
    vars(loader).update(dataset=dataset, collate_fn=_Collate(loader.collate_fn, join))
    loader._iterator = None  # persistent workers hold the old data set


def _positions(dataset: Any, count: int) -> torch.Tensor:
    """The labels are those of the data set, or of the whole from which it was split."""
    positions, whole = torch.arange(len(dataset)), dataset
    while len(whole) != count and isinstance(whole, Subset):
        positions, whole = torch.as_tensor(whole.indices)[positions], whole.dataset
    if len(whole) != count:
        raise InputError(
            f"The training set has {len(dataset):,} rows, but the recorder has {count:,} labels. "
            "Give it the labels of the training set, in its order."
        )
    return positions


@dataclass(repr=False, eq=False)
class _Numbered(torch.utils.data.Dataset):
    dataset: Any
    positions: torch.Tensor

    def __len__(self) -> int:
        return len(self.dataset)

    def __getattr__(self, name: str) -> Any:
        if name == "dataset" or name.startswith("__"):  # asked while a worker unpickles this
            raise AttributeError(name)
        return getattr(self.dataset, name)

    def __getitem__(self, index: Any) -> tuple[torch.Tensor, Any]:
        return self.positions[index], self.dataset[index]

    def __getitems__(self, indices: Sequence[int]) -> tuple[torch.Tensor, Any]:
        fetch = getattr(self.dataset, "__getitems__", None)
        items = fetch(indices) if fetch else [self.dataset[index] for index in indices]
        return self.positions[torch.as_tensor(indices)], items


@dataclass(repr=False, eq=False)
class _Collate:
    collate: Callable
    join: Join

    def __call__(self, fetched: Any) -> Any:
        return self.join(fetched[0], self.collate(fetched[1]))


def _pair(indices: torch.Tensor, batch: Any) -> tuple[torch.Tensor, Any]:
    return indices, batch
