"""The items as a data set: their inputs, and a label for each."""

from typing import Any

from labelsift.common.errors import InputError
from labelsift.crowd.folder import LABEL
from labelsift.data import Dataset, Labels
from labelsift.data.choosing import choose_columns, named_columns
from labelsift.data.names import find_name
from labelsift.data.nested import unnest
from labelsift.data.partitions import group_codes
from labelsift.data.table import Table


def read_items(table: Table, labels: Labels, options: dict[str, Any]) -> Dataset:
    """`options` are those of `read_dataset`. `labels` serve to spot columns that copy them."""
    unnest(table, named_columns(options))
    group = options["group"]
    if isinstance(group, str):
        group = find_name(group, table.cells, table.name)
    groups = group_codes(table, group)
    options = options | {"group": group if isinstance(group, str) else None}
    table.left_out.setdefault(LABEL, "the consensus takes its name")
    columns, ignored = choose_columns(table, None, labels, options)
    if any(column.name == LABEL for column in columns):
        raise InputError(f"The consensus is named {LABEL!r}. Rename that column to use it.")
    notes = sorted(table.notes)
    return Dataset(columns, labels, ignored, notes=notes, groups=groups, splits=table.splits)
