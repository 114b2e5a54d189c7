"""The folder that stores a model of any kind."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labelsift.common.atomic import atomic
from labelsift.common.destination import check_folder, refuse_working_folder
from labelsift.common.errors import InputError

MANIFEST, FEATURES, LINEAR, TREES, WEIGHTS, BACKBONE, REPORT, LOG = _FILES = (
    "model.json",
    "features.safetensors",
    "linear.safetensors",
    "trees.txt",
    "network.safetensors",
    "config.json",
    "report.txt",
    "log.csv",
)


def check_destination(folder: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a place in which saving would destroy anything but an earlier model."""
    refuse_working_folder(folder, "A model")
    names = {path.name for path in folder.iterdir()} - {".DS_Store"} if folder.is_dir() else set()
    own: tuple[str, ...] = ()
    if names & {LINEAR, WEIGHTS}:
        own = _FILES if WEIGHTS in names else (MANIFEST, FEATURES, LINEAR, TREES, REPORT)
    check_folder(folder, "a model", replaced=names, ours=own, inputs=inputs)


def write_folder(
    folder: Path, manifest: dict[str, Any], parts: Mapping[str, bytes], texts: Mapping[str, str]
) -> None:
    """Write a new folder, or replace an earlier model's. `texts` are for people only."""
    check_destination(folder)
    checksums = {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()}
    texts = {**texts, MANIFEST: json.dumps(manifest | {"sha256": checksums}, indent=1)}
    files = {**parts, **{n: f"{text}\n".encode(errors="replace") for n, text in texts.items()}}
    with atomic(folder, displace=True) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)


@contextmanager
def read_folder(
    folder: Path, versions: Mapping[str, int]
) -> Iterator[tuple[dict[str, Any], dict[str, bytes]]]:
    """The manifest and the parts. `versions` has the latest of each known format.

    An entry that the block finds missing or malformed counts as damage.
    """
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model folder. `labelsift train` makes one.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > versions.get(manifest.get("format"), 0):
            raise InputError(f"The model in {folder} needs a newer labelsift.")
        checksums = manifest["sha256"]
        yield manifest, {n: _verified(folder / n, checksums[n]) for n in _FILES if n in checksums}
    except (KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise _damaged(folder / MANIFEST) from error


def _verified(path: Path, checksum: str) -> bytes:
    """LightGBM can end the process on damaged text, so nothing unchecked reaches it."""
    content = path.read_bytes() if path.is_file() else b""
    if path.name in (TREES, BACKBONE):
        content = content.replace(b"\r\n", b"\n")  # git may have changed the line ends
    if hashlib.sha256(content).hexdigest() != checksum:
        raise _damaged(path)
    return content


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged. Copy the model again, or train it again.")
