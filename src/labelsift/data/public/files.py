"""Fetch and open the official files."""

import gzip
import hashlib
import shutil
import tarfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError

_LARGEST_MEMBER = 2**28  # STL-10's test images, the largest that are read, take 211 MiB


@dataclass(frozen=True)
class Archive:
    url: str
    md5: str
    root: str
    """The folder that it unpacks to."""
    members: tuple[str, ...]
    """The files in that folder which are needed."""

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def find(self, folder: Path) -> Path | None:
        """The folder with the unpacked files, or else the archive."""
        for place in (folder / self.root, folder):
            if all((place / member).is_file() for member in self.members):
                return place
        return folder / self.name if (folder / self.name).is_file() else None

    def read(self, source: Path) -> dict[str, bytes]:
        try:
            if source.is_dir():
                return {member: (source / member).read_bytes() for member in self.members}
            contents = self._read_packed(source)
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise damaged(source, str(error).partition("\n")[0]) from error
        for member in self.members:
            if member not in contents:
                raise damaged(source, f"it lacks {self.root}/{member}")
        return contents

    def download(self, folder: Path) -> Path:
        """Fetch the archive, and unpack the needed files beside it, which makes loading quick."""

        def is_official(path: Path) -> bool:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            return digest.hexdigest() == self.md5

        fetch(self.url, folder / self.name, is_official)
        # The names are ours, so nothing in the archive decides where a file goes.
        for member, content in self.read(folder / self.name).items():
            with atomic(folder / self.root / member) as draft:
                draft.write_bytes(content)
        return folder / self.root

    def _read_packed(self, path: Path) -> dict[str, bytes]:
        wanted = {PurePosixPath(self.root, member) for member in self.members}
        contents = {}
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for entry in archive:
                name = PurePosixPath(entry.name)
                usable = name in wanted and entry.isfile() and entry.size <= _LARGEST_MEMBER
                if usable and (file := archive.extractfile(entry)):
                    contents[name.name] = file.read()
            while stream.read(2**20):  # gzip compares its checksum at the end
                pass
        return contents


def fetch(url: str, target: Path, is_official: Callable[[Path], bool]) -> None:
    """Download to `target`, which appears only once it is whole and has passed the check."""
    try:
        with atomic(target) as draft:
            with urlopen(url, timeout=60) as response, draft.open("wb") as file:
                shutil.copyfileobj(response, file)
            if not is_official(draft):
                raise InputError(
                    f"What came from {url} is not the official file, and was discarded. Try again."
                )
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Cannot download {url} ({error}). Try again, or put the file in {target.parent}."
        ) from error


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} cannot be read: {cause}. Replace it with the official files.")
