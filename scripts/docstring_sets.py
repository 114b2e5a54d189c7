"""Write text sets for the denoiser to learn from: python scripts/docstring_sets.py FOLDER

Each holds the opening sentences of a library's docstrings, labelled with the module that they
come from. They are real prose with real overlap, under the PSF and BSD licences.
"""

import ast
import random
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

LIBRARIES = ("numpy", "pandas", "scipy", "sklearn")
LEAST_CLASS, MOST_IN_A_CLASS = 40, 400


def docstrings(root: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        if any(part.startswith(("test", "site-", "idle", "lib2to3", "extern")) for part in parts):
            continue
        module = ".".join(parts[: 2 if parts[0] == "core" else 1])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                words = (ast.get_docstring(node) or "").split("Parameters\n")[0].split()
                if len(words) >= 6:
                    yield " ".join(words[:40]), module


def labelled(root: Path) -> pd.DataFrame:
    rows = list(dict(docstrings(root)).items())
    random.Random(0).shuffle(rows)
    sizes = Counter(module for _, module in rows)
    table = pd.DataFrame([row for row in rows if sizes[row[1]] >= LEAST_CLASS])
    return table.set_axis(["text", "gold"], axis=1).groupby("gold").head(MOST_IN_A_CLASS)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    roots = {name: Path(find_spec(name).origin).parent for name in LIBRARIES}
    for name, root in (roots | {"python": Path(sysconfig.get_path("stdlib"))}).items():
        labelled(root).to_parquet(folder / f"docstrings_of_{name}.parquet", index=False)
