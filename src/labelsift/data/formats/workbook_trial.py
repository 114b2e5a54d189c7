"""Try a workbook in a process of its own, which runs this file.

The Rust reader believes the sizes that a file states. On a damaged one it can take all the memory,
never finish, or abort, and none of those can be caught in the process where they happen.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# Many times what a sound file needs: so much to start with, and so much for each of its bytes.
_SECONDS, _SECONDS_A_BYTE = 30, 2e-5
_MEMORY, _MEMORY_A_BYTE = 1 << 30, 500


def can_be_read(path: Path) -> bool:
    try:
        subprocess.run(
            [sys.executable, "-P", __file__, path],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            timeout=_SECONDS + _SECONDS_A_BYTE * path.stat().st_size,
            capture_output=True,
            check=True,
        )
    except subprocess.SubprocessError:
        return False
    return True


def _read_every_sheet(path: Path) -> None:
    import fastexcel

    with suppress(ImportError, ValueError):  # the system has no such limits, or lower ones
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        memory = _MEMORY + _MEMORY_A_BYTE * path.stat().st_size
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    book = fastexcel.read_excel(path)
    for name in book.sheet_names:
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")


if __name__ == "__main__":
    _read_every_sheet(Path(sys.argv[1]))
