"""Put measured tables where the docs show them."""

import re
from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def replace_section(page: str, name: str, text: str) -> None:
    """Rewrite what stands between `<!-- name -->` and `<!-- end -->` in a docs page."""
    path, opening = DOCS / page, f"<!-- {name} -->"
    section = re.compile(re.escape(opening) + ".*?<!-- end -->", re.DOTALL)
    path.write_text(section.sub(lambda _: f"{opening}\n{text}\n<!-- end -->", path.read_text()))
    print(text)
