"""Read whatever the user brings into a `Dataset`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data import arrow, frames
from labelsift.data.choosing import (
    PARTITIONS,
    Names,
    as_list,
    choose_columns,
    column_options,
    is_kept,
    label_column,
    named_columns,
)
from labelsift.data.columns import judged_column, make_column
from labelsift.data.dataset import Column, Dataset, Kind, Labels, Source
from labelsift.data.formats import BY_SUFFIX, format_of
from labelsift.data.frames import check_order
from labelsift.data.giveaways import giveaway_notes
from labelsift.data.labels import label_notes, labels_from_column, labels_from_y
from labelsift.data.limits import check_shape
from labelsift.data.names import find_name
from labelsift.data.nested import unnest, unnest_to
from labelsift.data.partitions import found_in, group_codes, ids_that_fix_labels, split_names
from labelsift.data.source import fingerprint, unchanged_path
from labelsift.data.table import Request, Table

_GROUPED = "Rows with the same {} share their label, so they were taken as a group, as by --group."


def read_dataset(
    data: Any,
    y: Any = None,
    *,
    label: str | None = None,
    sheet: str | None = None,
    ignore: Names = (),
    text: Names = (),
    images: Names = (),
    keep: Names = (),
    encoding: str | None = None,
    group: Any = None,
    split: Any = None,
    as_classes: bool = False,
) -> Dataset:
    """Read a path, a table, a matrix or a list, with labels from the column `label` or from `y`.

    `ignore`, `text` and `images` name columns to leave out or to read as that kind, and `keep`
    those to use although they look like ids. With `data=None` there are only the labels.
    `group` and `split` each name a column, which is then no input, or have a value for each row.
    With `as_classes`, or with the label in `keep`, numbers that look like amounts are classes.
    """
    if isinstance(y, str) and label is None:
        y, label = None, y
    if np.iterable(label) and not isinstance(label, str):
        raise InputError("label= is the name of one column. Give the labels themselves as y.")
    if y is not None and label is not None:
        raise InputError("Give either label= or y, not both.")
    if data is None:
        if y is None:
            raise InputError("There are no data and no labels. Give a file, a table or y.")
        labels = labels_from_y(y, as_classes)
        backend, index = frames.backend_of(y), frames.pandas_index(y)
        if isinstance(group, str) or isinstance(split, str):
            raise InputError("Without data there are no columns. Give group= and split= as arrays.")
        table = Table("y", len(labels.codes))
        for option, values in {"group=": group, "split=": split}.items():
            check_order(y, values, option)
        return Dataset(
            [],
            labels,
            backend=backend,
            index=index,
            notes=label_notes(labels),
            groups=group_codes(table, group),
            splits=split_names(table, split, None),
        )

    options = column_options(ignore=ignore, text=text, images=images, keep=keep)
    options |= {"encoding": encoding} if encoding else {}
    options |= {k: v for k, v in {"group": group, "split": split}.items() if v is not None}
    return _read(data, y, label, sheet, options, as_classes)


def _read(
    data: Any,
    y: Any,
    label: str | None,
    sheet: str | None,
    options: dict[str, Any],
    as_classes: bool,
    known: str = "",
) -> Dataset:
    """`known` is the fingerprint of an input that is being read again."""
    table = read_table(data, _request(label, sheet, options, again=bool(known)))
    if y is None:
        label = label_column(table, label)
        labels = labels_from_column(table, label, as_classes or is_kept(label, options.get("keep")))
    else:
        labels = labels_from_y(y, as_classes)
        if (count := len(labels.codes)) != table.rows:
            raise InputError(f"The data have {table.rows:,} rows, but y has {count:,} labels.")
        check_order(data, y, "y")
    unnest(table, [*as_list(label), *named_columns(options)])
    group, split = (found_in(data, table, options.get(key), key) for key in ("group", "split"))
    groups, splits = group_codes(table, group), split_names(table, split, label)
    # Arrays cannot be stored, and the inputs do not depend on them.
    options = {k: v for k, v in options.items() if k not in PARTITIONS or isinstance(v, str)}
    options |= {"found": table.found} if table.found else {}
    ids = ids_that_fix_labels(table, label, labels.codes) if groups is None else {}
    columns, ignored = choose_columns(table, label, labels, options)
    if unread := [name for name in ids if name in ignored]:
        groups = ids[name := min(unread, key=lambda name: ids[name].max())]
        table.notes.append(_GROUPED.format(repr(name)))
    table.notes += giveaway_notes(columns, labels.codes, grouped=groups is not None)

    source = None
    if (path := as_path(data)) and y is None:
        source = Source(str(path), known or fingerprint(path), label, table.sheet, options)
    index = frames.pandas_index(data)
    table.cells.clear()
    arrow.release_unused()
    return Dataset(
        columns,
        labels,
        ignored,
        source,
        backend=frames.backend_of(data if frames.is_frame(data) or y is None else y),
        index=frames.pandas_index(y) if index is None else index,
        notes=[*sorted(table.notes), *label_notes(labels)],
        files=table.files,
        groups=groups,
        splits=splits,
    )


def _request(label: str | None, sheet: str | None, options: dict[str, Any], again: bool) -> Request:
    wanted = as_list(label)
    as_text = [*wanted, *named_columns(options, (*PARTITIONS, "text", "images"))]
    found = options.get("found", ()) if again else None
    return Request(wanted, sheet, options.get("encoding"), as_text, found)


def read_labels(
    data: Any, label: str | None, sheet: str | None = None, encoding: str | None = None
) -> tuple[Labels, str, Table]:
    """Just the labels, known to be classes, with the name of their column and its table."""
    wanted = [] if label is None else [str(label)]
    table = read_table(data, Request(wanted, sheet, encoding, as_text=wanted))
    name = label_column(table, label)
    return labels_from_column(table, name, as_classes=True), name, table


def reread(source: Source) -> Dataset:
    """The data set that `source` came from. Raises InputError if it is gone or has changed."""
    path = unchanged_path(source)
    return _read(path, None, source.label, source.sheet, source.options, True, source.fingerprint)


def reread_columns(source: Source, kinds: Mapping[str, Kind | None]) -> list[Column]:
    """Just those, each of its kind if it has one, whatever an audit would make of them now."""
    request = _request(source.label, source.sheet, source.options, again=True)
    table = read_table(unchanged_path(source), replace(request, as_text=None))
    unnest_to(table, list(kinds))
    found = {find_name(name, table.cells, table.name): kind for name, kind in kinds.items()}
    made = (make_column(table, n, k) if k else judged_column(table, n) for n, k in found.items())
    return list(filter(None, made))


def as_path(data: Any) -> Path | None:
    return real_input(Path(data)) if frames.is_path(data) else None


def real_input(path: Path) -> Path:
    """Where a link leads, unless only its own name tells the format, as in the store of DVC."""
    target = (path := path.expanduser()).resolve()
    tells = target.is_file() and path.suffix and path.suffix.lower() in BY_SUFFIX
    return path.parent.resolve() / path.name if tells and path.suffix != target.suffix else target


def read_table(data: Any, request: Request) -> Table:
    if (path := as_path(data)) is None:
        table = frames.from_memory(data)
    else:
        try:
            table = format_of(path).read(path, replace(request, folder=path.parent))
        except OSError as error:
            raise InputError(
                f"{error.filename or path} cannot be read: {error.strerror}."
            ) from error
        table.folder = path if path.is_dir() else path.parent
    if request.sheet is not None and table.sheet is None:
        raise InputError(f"{table.name} has no sheets: --sheet is only for workbooks.")
    check_shape(table.rows, len(table.cells), table.name)
    return table
