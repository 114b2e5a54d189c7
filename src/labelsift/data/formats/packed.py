"""A table in a gzip or zip file. It is unpacked to a temporary folder, and read from there."""

import gzip
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from labelsift.common.errors import InputError
from labelsift.data.edits import Edits, Written
from labelsift.data.formats import BY_SUFFIX, format_of
from labelsift.data.limits import MAX_PACKING, MAX_UNPACKED_BYTES
from labelsift.data.table import Request, Table

_BLOCK = 1 << 20
_SMALL = 100_000_000  # bytes that may be packed as tightly as they like
_TABLES = ("delimited", "jsonl", "parquet", "workbook")


def read(path: Path, request: Request) -> Table:
    with _unpacked(path) as inner:
        return format_of(inner).read(inner, request)


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """Packed in the way that the name of `out` says."""
    with _unpacked(path) as inner:
        if out.suffix.lower() not in (".gz", ".zip"):
            return format_of(inner).write(inner, request, edits, out)
        fixed = inner.with_name(f"fixed {inner.name}")
        written = format_of(inner).write(inner, request, edits, fixed)
        if out.suffix.lower() == ".zip":
            with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(fixed, inner.name)
            return written
        with (
            fixed.open("rb") as content,
            out.open("wb") as file,
            gzip.GzipFile("", "wb", 6, file, mtime=0) as packed,
        ):
            shutil.copyfileobj(content, packed, _BLOCK)
        return written


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="labelsift-") as folder:
        try:
            inner = _unpack(path, Path(folder))
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(
                f"{path.name} is damaged, cut short or has a password. Fetch or pack it again."
            ) from error
        yield inner


def _unpack(path: Path, folder: Path) -> Path:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        content: Any
        if path.suffix.lower() == ".gz":
            name, content = _gzipped_name(path), stack.enter_context(gzip.GzipFile(fileobj=file))
        else:
            archive = stack.enter_context(zipfile.ZipFile(file))
            member = _only_member(archive, path)
            name, content = PurePosixPath(member).name, stack.enter_context(archive.open(member))
        if BY_SUFFIX.get(Path(name).suffix.lower()) not in _TABLES:
            raise InputError(f"{path.name} holds {name}. Unpack it, and give what comes out.")
        copy = stack.enter_context((folder / name).open("wb"))
        while block := content.read(_BLOCK):
            copy.write(block)
            if copy.tell() > min(MAX_UNPACKED_BYTES, max(_SMALL, MAX_PACKING * file.tell())):
                raise InputError(
                    f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes "
                    f"or {MAX_PACKING} times its size. If that is right, unpack it yourself."
                )
    return folder / name


def _gzipped_name(path: Path) -> str:
    """Both pets.csv.gz and pets.csv.fixed.gz hold pets.csv."""
    return path.stem.removesuffix(".fixed")


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    files = [info.filename for info in archive.infolist() if not info.is_dir()]
    files = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(files) != 1:
        raise InputError(
            f"{path.name} holds {len(files):,} files. Unpack it, and give the table or the folder."
        )
    return files[0]
