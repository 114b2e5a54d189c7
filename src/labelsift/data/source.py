"""Tell whether an input on disk is still what it was."""

import hashlib
from dataclasses import replace
from pathlib import Path

from labelsift.common.errors import InputError
from labelsift.data.dataset import Source
from labelsift.data.pictures import picture_bytes
from labelsift.data.tree import holds_shards


def fingerprint(path: Path) -> str:
    """Of the content alone, so that a copied or touched input is still the same."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()
    if holds_shards(path):
        from labelsift.data.formats.parquet import shard_files

        for shard in shard_files(path):
            digest.update(shard.relative_to(path).as_posix().encode(errors="surrogateescape"))
            digest.update(fingerprint(shard).encode())
        return digest.hexdigest()
    from labelsift.data.formats.folder import row_files

    for name in row_files(path):
        digest.update(name.encode(errors="surrogateescape"))
        digest.update(hashlib.sha256(picture_bytes(path / name)).digest())
    return digest.hexdigest()


def followed(source: Source, audit: Path) -> Source:
    """The source at its new place, if it has moved together with that folder of its audit."""
    if (old := Path(source.path)).exists():
        return source
    above, parts = audit.resolve().parents[:2], old.parts[1:]
    near = (folder.joinpath(*parts[-count:]) for folder in above for count in (1, 2, 3))
    same = (path for path in near if path.exists() and fingerprint(path) == source.fingerprint)
    return replace(source, path=str(next(same, old)))


def unchanged_path(source: Source) -> Path:
    path = Path(source.path)
    if not path.exists():
        raise InputError(f"The audited input {path} is gone. Put it back, or audit it where it is.")
    if fingerprint(path) != source.fingerprint:
        raise InputError(
            f"{path} has changed since the audit. Audit it again into the same folder; "
            "your decisions are kept."
        )
    return path
