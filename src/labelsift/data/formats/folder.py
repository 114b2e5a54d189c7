"""A folder of images or text files, with a folder for each class."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.encoding import read_text_file
from labelsift.data.limits import MAX_CELL_BYTES, check_limit
from labelsift.data.names import listing
from labelsift.data.pictures import is_picture_name
from labelsift.data.table import Request, Table

LABEL = "label"

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


def read(path: Path, request: Request) -> Table:
    everything = list(_walk(path))
    files = _row_files(everything)
    if not files:
        raise InputError(f"{path} holds no images and no .txt files. For a table, name the file.")
    table = Table(path.name, len(files), files=files)
    if is_picture_name(files[0]):
        table.cells["image"] = Column("image", "image", arrow.objects([path / f for f in files]))
    else:
        texts = [_read_text(path / name, request.encoding) for name in files]
        table.cells["text"] = Column("text", "text", arrow.objects(texts))
    table.cells[LABEL] = arrow.from_texts(_class_folders(files)[1])
    if others := sorted(set(everything) - set(files)):
        table.notes.append(f"Files that are not rows: {listing(others, 3)}.")
    return table


def row_files(root: Path) -> list[str]:
    return _row_files(list(_walk(root)))


def _walk(root: Path, within: str = "", above: Sequence[Path] = ()) -> Iterator[str]:
    """The files that are not hidden, relative to `root`. Links are followed, but not in circles."""
    if (here := (root / within).resolve()) in above:
        return
    with os.scandir(here) as entries:
        found = sorted((entry.name, entry.is_dir()) for entry in entries)
    for name, is_folder in found:
        if not name.startswith(".") and name.casefold() not in _CLUTTER:
            yield from (
                _walk(root, f"{within}{name}/", [*above, here]) if is_folder else [within + name]
            )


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
        if len(level) > 1 and not all(
            _SPLITS & set(name.replace("-", "_").split("_")) for name in level
        ):
            break
        depth += 1
    return depth, [parts[depth] if len(parts) > depth else None for parts in folders]


def _read_text(path: Path, encoding: str | None) -> str | None:
    check_limit(path.stat().st_size, MAX_CELL_BYTES, "bytes", str(path))
    return read_text_file(path, encoding).content.decode().replace("\r\n", "\n").strip() or None
