"""List the files in and below a folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelsift.data.limits import MIN_ROWS
from labelsift.data.pictures import is_picture_name

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}


def walk(root: Path, within: str = "", above: Sequence[Path] = ()) -> Iterator[str]:
    """The files that are not hidden, relative to `root`. Links are followed, but not in circles."""
    if (here := (root / within).resolve()) in above:
        return
    with os.scandir(here) as entries:
        found = sorted(
            (e.name, e.is_dir()) for e in entries if e.is_dir() or e.is_file() or e.is_symlink()
        )
    for name, is_folder in found:
        if not name.startswith(".") and name.casefold() not in _CLUTTER:
            yield from (
                walk(root, f"{within}{name}/", [*above, here]) if is_folder else [within + name]
            )


def is_shard_name(name: str) -> bool:
    return name.lower().endswith((".parquet", ".pq")) and "/_" not in f"/{name}"


def holds_shards(root: Path) -> bool:
    """Whether it has Parquet files, and too few images or texts for those to be the rows."""
    found, others = False, 0
    for name in walk(root):
        found = found or is_shard_name(name)
        others += is_picture_name(name) or name.lower().endswith(".txt")
        if others >= MIN_ROWS:
            return False
    return found
