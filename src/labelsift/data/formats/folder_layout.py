"""Which folders of a tree are classes, and which are splits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from labelsift.data.partitions import (
    are_splits,
    is_held_out,
    is_split_name,
    names_a_holdout,
    names_a_split,
    split_words,
)

READINGS = (
    "loose folder names",
    "folders without classes",
    "labelled and other folders",
    "classes beside an unpacked split",
)
"""Each takes more names for what they say. An audit stores those in force, if any mattered."""

_NO_CLASS = {"unsup", "unsupervised", "unlabelled", "unlabeled"}
_WRAPPERS = {"images", "unknown"}


class Layout(NamedTuple):
    depth: int
    """How deep the class folders lie, below any wrapping and split folders."""
    classes: list[str | None]
    splits: list[str | None]


def find_layout(files: Sequence[str], readings: int) -> Layout:
    """With the first of `READINGS`, splits may be named like val2017, and folders such as
    unlabelled/ are no class. With the second, nor are those within them, and holdout/ is a split.
    With the third, so is holdout_images/; test/images/ may have class folders beside it; and a lone
    folder beside unlabelled/ holds the classes. With the fourth, test/test/ may have them too.
    """
    loosely, thoroughly, fully, beside = (readings > earlier for earlier in range(len(READINGS)))
    folders = [name.split("/")[:-1] for name in files]
    depth, is_split = 0, is_split_name
    while any(len(parts) > depth + 1 for parts in folders):
        level = _subfolders(folders, depth)
        with_classes = [name for name in level if not (fully and name.casefold() in _NO_CLASS)]
        if len(with_classes) > 1 and not are_splits(set(map(str.casefold, level))):
            if not (loosely and _beside_training(level)):
                break
            is_split = names_a_split
        depth += 1
    # An archive that is unpacked into a folder of its name gives test/test/, which is no class.
    pairs = {tuple(parts[depth - 1 : depth + 1]) for parts in folders if len(parts) > depth > 0}
    parents, names = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    known = {name for at, name in pairs if parents[at] > 1 and at.casefold() not in _NO_CLASS}
    trained = {name for at, name in pairs if _is_training(at)}

    def holds_no_class(parent: str, name: str) -> bool:
        unpacked = (fully and name.casefold() == "images") or (beside and name == parent)
        if unpacked and trained and name not in trained:
            return True
        if thoroughly and name not in known and parent.casefold() in _NO_CLASS:
            return True
        alone = name not in known if thoroughly else names[name] == 1
        wraps = parent == name or (loosely and name.casefold() in _WRAPPERS and alone)
        return parents[parent] == 1 and wraps

    wrapping = {pair for pair in pairs if holds_no_class(*pair)}

    def class_of(parts: list[str]) -> str | None:
        if len(parts) <= depth or tuple(parts[depth - 1 : depth + 1]) in wrapping:
            return None
        return None if loosely and parts[depth].casefold() in _NO_CLASS else parts[depth]

    above = {name for parts in folders for name in parts[:depth]}
    held_out = names_a_holdout if fully else is_held_out
    named = {name for name in above if is_split(name) or (thoroughly and held_out(name))}
    splits = [next((n for n in reversed(parts[:depth]) if n in named), None) for parts in folders]
    return Layout(depth, list(map(class_of, folders)), splits)


def shared_subfolders(files: Sequence[str], layout: Layout) -> list[str]:
    """Several folders that every class has, unless they are splits."""
    within: dict[str, set[str]] = defaultdict(set)
    for name, label in zip(files, layout.classes, strict=True):
        if label:
            within[label].update(name.split("/")[:-1][layout.depth + 1 : layout.depth + 2])
    shared = set.intersection(*within.values()) if within else set()
    return sorted(shared) if len(shared) > 1 and not are_splits(shared) else []


def buried_classes(files: Sequence[str], layout: Layout) -> str | None:
    """A folder such as train/images/, if other splits have its classes a level higher."""
    classes, depth = set(layout.classes), layout.depth
    for name in files:
        if len(parts := name.split("/")) > depth + 2 > 2:
            wraps = parts[depth] not in classes and parts[depth].casefold() not in _NO_CLASS
            if (
                wraps
                and parts[depth - 1].casefold() not in _NO_CLASS
                and parts[depth + 1] in classes
            ):
                return "/".join(parts[: depth + 1])
    return None


def _subfolders(folders: Sequence[list[str]], depth: int) -> dict[str, set[str]]:
    """Of each folder at that depth."""
    found: dict[str, set[str]] = defaultdict(set)
    for parts in (parts for parts in folders if len(parts) > depth):
        found[parts[depth]].update(parts[depth + 1 : depth + 2])
    return found


def _is_training(name: str) -> bool:
    return not {"train", "training"}.isdisjoint(split_words(name))


def _beside_training(level: dict[str, set[str]]) -> bool:
    """Whether one holds the training classes, and the rest none of their own. A class may be
    called train too, but then it has more company."""
    training = [level[name] for name in level if _is_training(name)]
    if not training or len(classes := training[0]) < 2 or are_splits(classes):
        return False
    others = [level[name] for name in level if not names_a_split(name)]
    return len(others) < 2 and all(each <= classes for each in others)
