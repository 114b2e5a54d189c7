"""List the files in and below a folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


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
