"""A folder of images or text files, with a folder for each class."""

import itertools
import re
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.edits import Edits, Written
from labelsift.data.encoding import read_text_file
from labelsift.data.formats.folder_layout import (
    READINGS,
    Layout,
    buried_classes,
    find_layout,
    shared_subfolders,
)
from labelsift.data.labels import class_key
from labelsift.data.limits import MAX_CELL_BYTES, check_limit
from labelsift.data.names import clean_text, listing
from labelsift.data.partitions import splits_of_files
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
    layout, readings = _layout(files, request)
    table.found += READINGS[:readings]
    first_reading = request.found is None and not request.new_rows
    if first_reading and (deep := buried_classes(everything, layout)):
        raise InputError(
            f"{path.name}: the classes in {deep}/ lie a level deeper than the others. Move them up."
        )
    table.cells[LABEL] = arrow.from_texts(classes := layout.classes)
    table.splits = splits_of_files(layout.splits, 1)
    if others := sorted(set(everything) - set(files)):
        table.notes.append(f"Files that are not rows: {listing(others, 3)}.")
    if shared := shared_subfolders(files, layout):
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
    depth, classes, _ = _layout(files, request)[0]
    # Disks may ignore case, and a folder's name is taken too.
    taken = {str(place).casefold() for n in everything for place in (n, *PurePosixPath(n).parents)}
    folders = {tuple(name.split("/")[: depth + 1]) for name in files if name.count("/") > depth}
    spelt = {(*parts[:depth], class_key(parts[depth])): parts[depth] for parts in sorted(folders)}
    places, endings, moved = {name: name for name in everything}, _endings(files, everything), {}
    for row, new in sorted(edits.relabel.items()):
        folder, parts = str(new.value), files[row].split("/")
        if re.search(r"^\.|[/\0]", folder):
            raise InputError(f"The class {folder!r} cannot be the name of a folder.")
        above = (parts if len(parts) > depth else files[new.like or 0].split("/"))[:depth]
        if (*above, folder) not in folders:
            folder = spelt.get((*above, class_key(folder)), folder)
        below = parts[depth + 1 :] if classes[row] else parts[-1:]
        stem = _free_stem(_stem("/".join([*above, folder, *below])), endings[row], taken)
        places |= {_stem(files[row]) + ending: stem + ending for ending in endings[row]}
        moved[row] = places[files[row]]

    dropped = {files[row] for row in edits.drop}
    lost = [name for name in everything if not (path / name).is_file()]
    out.mkdir()
    for name in places.keys() - dropped - set(lost):
        (out / places[name]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path / name, out / places[name])
    return Written([f"Broken links were not copied: {listing(lost, 3)}."] if lost else [], moved)


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _endings(files: Sequence[str], everything: Sequence[str]) -> list[list[str]]:
    """Of each row's file and its companions, such as 7.json or 7.png.json beside 7.png."""
    row_of = {key: row for row, name in enumerate(files) for key in (_stem(name), name)}
    endings = [[name.removeprefix(_stem(name))] for name in files]
    for name in sorted(set(everything) - set(files)):
        if (row := row_of.get(_stem(name))) is not None:
            endings[row].append(name.removeprefix(_stem(files[row])))
    return endings


def _free_stem(wish: str, endings: Sequence[str], taken: set[str]) -> str:
    """One for all the endings, so that the files still belong together."""
    for stem in itertools.chain([wish], (f"{wish}-{number}" for number in itertools.count(2))):
        if taken.isdisjoint(names := [(stem + ending).casefold() for ending in endings]):
            break
    taken.update(names)
    return stem


def row_files(root: Path) -> list[str]:
    return _row_files(list(walk(root)))


def _row_files(files: Sequence[str]) -> list[str]:
    """The images, or the texts if they are the large majority; a README is no row."""
    pictures = [name for name in files if is_picture_name(name)]
    texts = [name for name in files if name.lower().endswith(".txt")]
    if len(texts) <= 2 * len(pictures):
        return pictures
    return list(itertools.compress(texts, find_layout(texts, 0).classes)) or texts


def _layout(files: Sequence[str], request: Request) -> tuple[Layout, int]:
    """And how many `READINGS` it rests on. A folder that is read again must come out the same."""
    plain = find_layout(files, 0)
    for readings in range(sum(map(request.may_find, READINGS)), 0, -1):
        layout = find_layout(files, readings)
        if len(set(filter(None, layout.classes))) > 1:
            return layout, readings * (layout != plain)
    return plain, 0


def _read_text(path: Path, encoding: str | None) -> tuple[str | None, list[str]]:
    if not path.exists():  # a broken link
        return None, []
    check_limit(path.stat().st_size, MAX_CELL_BYTES, "bytes", str(path))
    try:
        file = read_text_file(path, encoding)
    except InputError as error:
        raise InputError(f"In {path.parent}: {error}") from error
    return clean_text(file.content.decode()), file.notes
