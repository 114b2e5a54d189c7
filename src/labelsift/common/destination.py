"""Refuse an output that would change an input, or destroy a file of the user's."""

import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from labelsift.common.errors import InputError


def check_folder(
    folder: Path,
    holding: str,
    *,
    replaced: Iterable[str],
    ours: Iterable[str],
    inputs: Sequence[Path] = (),
) -> None:
    """Saving destroys the files `replaced`, which is right only for those that are `ours`.

    `holding` is what the folder is for, as "a model".
    """
    if file := next((place for place in (folder, *folder.parents) if place.is_file()), None):
        raise InputError(f"{file} is a file. Choose a folder for {holding} with --out.")
    taken = sorted(name for name in replaced if (folder / name).exists())
    for source in inputs:
        for out in (folder, *(folder / name for name in taken)):
            refuse_overlap(source, out)
    if foreign := sorted(set(taken).difference(ours)):
        raise InputError(
            f"{folder} holds {foreign[0]}, which is no part of {holding}. Choose another --out."
        )


def refuse_overlap(source: Path, out: Path) -> None:
    """Links, and disks that ignore case, give one file several names."""
    for place in (out.resolve(), *out.resolve().parents):
        if place.exists() and source.exists() and place.samefile(source):
            raise InputError(f"Writing {out} would change the input. Choose another --out.")


def real_place(out: Path) -> Path:
    """Where a link leads, unless that is read-only, as in the store of DVC or git-annex."""
    if not out.exists():
        return out.resolve()
    if not (out.is_file() or out.is_dir()):
        raise InputError(f"{out} is a device or a pipe. Name a file with --out.")
    return out.resolve() if out.stat().st_mode & stat.S_IWUSR else out.absolute()


def refuse_working_folder(folder: Path, output: str) -> None:
    """It would be replaced under the user's shell. `output` begins a sentence, as "A model"."""
    if folder.resolve() == Path.cwd():
        raise InputError(f"{output} needs a folder of its own. Name a new one with --out.")


def require_empty(folder: Path) -> None:
    refuse_working_folder(folder, "The output")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Give --out a new or empty folder.")
