"""Which rows belong together: the groups, such as patients, and the splits, such as train."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from labelsift.common.errors import InputError
from labelsift.common.families import dissolved, in_mixed_families, labelled_as_one
from labelsift.data import arrow, frames
from labelsift.data.columns import make_column
from labelsift.data.dataset import Column
from labelsift.data.names import find_name, listing, name_words
from labelsift.data.nested import unnest_to
from labelsift.data.screening import is_id_name
from labelsift.data.table import Table

MAX_SPLITS = 100

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}
_HELD_OUT = {"holdout", "heldout", "calibration"}
_OTHER_SPLITS = {*_HELD_OUT, "unsupervised", "unlabelled", "unlabeled"}
_SET_ASIDE = re.compile(
    r"(?<![a-z])(test(ing)?|val(id(ation)?)?|dev|eval(uation)?|h[eo]ld.?out|calibration)(?![a-z])"
)
_COLUMN_WORDS = {"split", "splits", "set", "fold", "subset", "partition", "dataset", "usage"}


def is_split_name(name: str) -> bool:
    """Like train, Test Data, testset or val_2017."""
    words = re.split("[-_ ]", name.casefold())
    return not _SPLITS.isdisjoint(word.removesuffix("set") for word in words)


def split_words(name: str) -> list[str]:
    """Of a name that is known to be a split's: PublicTest, testset and test1 all have test."""
    return [re.sub(r"(set|data)?\d*$", "", word) for word in name_words(name)]


def names_a_split(name: str) -> bool:
    """Also like TestImages or val2017, where something else shows that there are splits."""
    return not _SPLITS.isdisjoint(split_words(name))


def is_set_aside(name: str | None) -> bool:
    """Like test, Val or test_2017, but not train_val."""
    words = " ".join(split_words(name or ""))
    return "train" not in words and bool(_SET_ASIDE.search(words))


def is_held_out(name: str) -> bool:
    return "".join(split_words(name)) in _HELD_OUT


def names_a_holdout(name: str) -> bool:
    """Also like holdout_images or final-hold-out."""
    return any(word in "".join(split_words(name)) for word in _HELD_OUT)


def are_splits(folders: set[str]) -> bool:
    """Beside train and test there may be an extra, but a class may be called train too."""
    return 2 * sum(is_split_name(name) or name in _OTHER_SPLITS for name in folders) > len(folders)


def found_in(data: Any, table: Table, chosen: Any, option: str) -> Any:
    """A column's name as the table spells it, or values that are in the data's order."""
    if isinstance(chosen, str):
        unnest_to(table, [chosen])
        return find_name(chosen, table.cells, table.name)
    frames.check_order(data, chosen, f"{option}=")
    return chosen


def group_codes(table: Table, group: Any) -> np.ndarray | None:
    """From a column's name or a value for each row. A row without a value is its own group."""
    if group is None:
        return None
    codes = arrow.factorize(arrow.from_texts(_names(table, group, "group").tolist()))[0]
    return dissolved(codes, codes < 0)


def ids_that_fix_labels(
    table: Table, label: str | None, codes: np.ndarray
) -> dict[str, np.ndarray]:
    """The groups of each id, such as a customer's, whose rows seem to have been labelled as one."""
    found = {}
    for name, cells in table.cells.items():
        if name == label or not is_id_name(name) or isinstance(cells, Column):
            continue
        if arrow.is_simple(cells.type) and len(pc.unique(arrow.whole(cells))) < 0.8 * table.rows:
            groups = group_codes(table, name)
            assert groups is not None
            if labelled_as_one(groups, codes):
                apart = dissolved(groups, in_mixed_families(groups, codes))
                found[name] = np.unique(apart, return_inverse=True)[1]
    return found


def split_names(table: Table, split: Any, label: str | None) -> np.ndarray | None:
    """From a column's name or a value for each row; without either, from what the data show."""
    if split is None:
        split = next((n for n in table.cells if n != label and _holds_splits(table, n)), None)
        if split is None or table.splits is not None:
            return table.splits
    names = _names(table, split, "split")
    if len(distinct := set(names) - {None}) > MAX_SPLITS:
        raise InputError(
            f"There are {len(distinct):,} splits, as {listing(sorted(distinct), 2)}, and the limit "
            f"is {MAX_SPLITS}. Give --split the column that says train or test."
        )
    return names


def splits_of_files(names: Sequence[str | None], rows: Sequence[int] | int) -> np.ndarray | None:
    """Each row's split, from each file's and its number of rows. One alone divides nothing."""
    return np.repeat(arrow.objects(names), rows) if len(set(names) - {None}) > 1 else None


def _holds_splits(table: Table, name: str) -> bool:
    cells = table.cells[name]
    if _COLUMN_WORDS.isdisjoint(name_words(name)) or isinstance(cells, Column):
        return False
    if not arrow.is_simple(cells.type) or len(pc.unique(arrow.whole(cells))) > 10:
        return False
    values = set(filter(None, _names(table, name, "split")))
    if any(map(is_set_aside, values)) and any("train" in split_words(value) for value in values):
        return True
    known = _SPLITS | _OTHER_SPLITS | {"trainval"}
    plain = any(is_split_name(value) or "train" in value.casefold() for value in values)
    several = len({value.casefold() for value in values}) > 1
    return several and plain and all(known & {*split_words(value)} for value in values)


def _names(table: Table, chosen: Any, option: str) -> np.ndarray:
    """An object array of str, with None for an empty cell."""
    if not isinstance(chosen, str):
        table, chosen = _one_column(chosen, table.rows, option), option
    return make_column(table, chosen, "category").values


def _one_column(values: Any, rows: int, option: str) -> Table:
    if frames.is_frame(values) or not (
        hasattr(values, "iloc") or frames.backend_of(values) != "pandas"
    ):
        values = frames.as_array(values, f"{option}=")
        if values.size != len(values):
            raise InputError(f"{option}= has the shape {values.shape}. Give one value a row.")
        values = values.reshape(len(values))
    if len(values) != rows:
        raise InputError(f"The data have {rows:,} rows, but {option}= has {len(values):,} values.")
    table = Table(f"{option}=", rows)
    frames.add_sequence(table, option, values)
    return table
