"""A folder of images or text files, with a folder for each class."""

import itertools
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.edits import Edits, Written
from labelsift.data.encoding import read_text_file
from labelsift.data.limits import MAX_CELL_BYTES, check_limit
from labelsift.data.names import clean_text, listing
from labelsift.data.partitions import are_splits, is_split_name, splits_of_files
from labelsift.data.pictures import is_picture_name
from labelsift.data.table import Request, Table
from labelsift.data.tree import walk

LABEL = "label"


def read(path: Path, request: Request) -> Table:
    everything = list(walk(path))
    files = _row_files(everything)
    if not files:
        raise InputError(f"{path} holds no images and no .txt files. For a table, name the file.")
    table = Table(path.name, len(files), files=files)
    if is_picture_name(files[0]):
        table.cells["image"] = Column("image", "image", arrow.objects([path / f for f in files]))
    else:
        texts, notes = zip(*(_read_text(path / n, request.encoding) for n in files), strict=True)
        table.cells["text"] = Column("text", "text", arrow.objects(texts))
        table.notes += next(filter(None, notes), [])
    depth, classes = _class_folders(files)
    table.cells[LABEL] = arrow.from_texts(classes)
    above = (reversed(name.split("/")[:-1][:depth]) for name in files)
    table.splits = splits_of_files([next(filter(is_split_name, each), None) for each in above], 1)
    if others := sorted(set(everything) - set(files)):
        table.notes.append(f"Files that are not rows: {listing(others, 3)}.")
    if shared := _shared_subfolders(files, depth, classes):
        table.notes.append(
            f"The classes were taken to be {listing(sorted(set(filter(None, classes))), 3)}, but "
            f"each holds the folders {listing(shared, 3)}. If those are the classes, put them at "
            "the top, or below train/ and test/."
        )
    return table


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """A new tree of copies, with each relabelled file in its new class folder of the same split."""
    everything = list(walk(path))
    files = _row_files(everything)
    depth, classes = _class_folders(files)
    # Disks may ignore case, and a folder's name is taken too.
    taken = {str(place).casefold() for n in everything for place in (n, *PurePosixPath(n).parents)}
    moved = {}
    for row, new in sorted(edits.relabel.items()):
        folder, parts = str(new.value), files[row].split("/")
        if re.search(r"^\.|[/\0]", folder):
            raise InputError(f"The class {folder!r} cannot be the name of a folder.")
        above = parts if len(parts) > depth else files[new.like or 0].split("/")
        below = parts[depth + 1 :] if classes[row] else parts[-1:]
        moved[row] = _free_name(PurePosixPath(*above[:depth], folder, *below), taken)

    places = {name: name for name in everything} | {files[row]: to for row, to in moved.items()}
    for row, name in _companions(files, everything):
        if row in moved:
            places[name] = _free_name(
                PurePosixPath(moved[row]).with_suffix(PurePosixPath(name).suffix), taken
            )
    dropped = {files[row] for row in edits.drop}
    lost = [name for name in everything if not (path / name).is_file()]
    out.mkdir()
    for name in places.keys() - dropped - set(lost):
        (out / places[name]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path / name, out / places[name])
    return Written([f"Broken links were not copied: {listing(lost, 3)}."] if lost else [], moved)


def _companions(files: Sequence[str], everything: Sequence[str]) -> list[tuple[int, str]]:
    """The other files that are named as a row's is, such as 7.json beside 7.png."""
    row_of = {name.rpartition(".")[0]: row for row, name in enumerate(files)}
    others = sorted(set(everything) - set(files))
    return [(row_of[stem], name) for name in others if (stem := name.rpartition(".")[0]) in row_of]


def _free_name(wish: PurePosixPath, taken: set[str]) -> str:
    others = (wish.with_stem(f"{wish.stem}-{number}") for number in itertools.count(2))
    name = next(str(n) for n in itertools.chain([wish], others) if str(n).casefold() not in taken)
    taken.add(name.casefold())
    return name


def row_files(root: Path) -> list[str]:
    return _row_files(list(walk(root)))


def _row_files(files: Sequence[str]) -> list[str]:
    """The images, or the texts if they are the large majority; a README is no row."""
    pictures = [name for name in files if is_picture_name(name)]
    texts = [name for name in files if name.lower().endswith(".txt")]
    if len(texts) <= 2 * len(pictures):
        return pictures
    in_class = [name for name, label in zip(texts, _class_folders(texts)[1], strict=True) if label]
    return in_class or texts


def _class_folders(files: Sequence[str]) -> tuple[int, list[str | None]]:
    """How deep the class folders lie, below any wrapping and split folders; each file's class."""
    folders = [name.split("/")[:-1] for name in files]
    depth = 0
    while any(len(parts) > depth + 1 for parts in folders):
        level = {parts[depth].casefold() for parts in folders if len(parts) > depth}
        if len(level) > 1 and not are_splits(level):
            break
        depth += 1
    # An archive that is unpacked into a folder of its name gives test/test/, which is no class.
    pairs = {tuple(parts[depth - 1 : depth + 1]) for parts in folders if len(parts) > depth > 0}
    parents = Counter(parent for parent, _ in pairs)
    doubled = [[parent, name] for parent, name in pairs if parent == name and parents[parent] == 1]
    return depth, [
        parts[depth] if len(parts) > depth and parts[depth - 1 : depth + 1] not in doubled else None
        for parts in folders
    ]


def _shared_subfolders(
    files: Sequence[str], depth: int, classes: Sequence[str | None]
) -> list[str]:
    """Several folders that every class has, unless they are splits."""
    within: dict[str, set[str]] = {}
    for name, label in zip(files, classes, strict=True):
        if label:
            within.setdefault(label, set()).update(name.split("/")[:-1][depth + 1 : depth + 2])
    shared = set.intersection(*within.values()) if within else set()
    return sorted(shared) if len(shared) > 1 and not are_splits(shared) else []


def _read_text(path: Path, encoding: str | None) -> tuple[str | None, list[str]]:
    check_limit(path.stat().st_size, MAX_CELL_BYTES, "bytes", str(path))
    file = read_text_file(path, encoding)
    return clean_text(file.content.decode()), file.notes
