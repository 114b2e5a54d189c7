"""The items as a data set: their inputs, and a label for each."""

from typing import Any

from labelsift.common.errors import InputError
from labelsift.crowd.folder import LABEL
from labelsift.data import Column, Dataset, Labels
from labelsift.data.choosing import choose_columns, named_columns
from labelsift.data.columns import make_column
from labelsift.data.names import find_name
from labelsift.data.nested import unnest
from labelsift.data.partitions import group_codes
from labelsift.data.table import Table


def read_items(
    table: Table, labels: Labels, options: dict[str, Any]
) -> tuple[Dataset, Column | None]:
    """With the column of groups, if one is named.

    `options` are those of `read_dataset`. `labels` serve to spot columns that copy them.
    """
    unnest(table, named_columns(options))
    group, named = options["group"], None
    if isinstance(group, str):
        group = find_name(group, table.cells, table.name)
        named = make_column(table, group, "category")
    groups = group_codes(table, group)
    options = options | {"group": named and named.name}
    table.left_out.setdefault(LABEL, "the consensus takes its name")
    columns, ignored = choose_columns(table, None, labels, options)
    if any(column.name == LABEL for column in columns):
        raise InputError(f"The consensus is named {LABEL!r}. Rename that column to use it.")
    notes = sorted(table.notes)
    return Dataset(columns, labels, ignored, notes=notes, groups=groups, splits=table.splits), named
