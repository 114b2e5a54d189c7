"""Hand tables back as the type that the caller gave."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def native_table(columns: Mapping[str, np.ndarray], backend: Any, index: Any = None) -> Any:
    """`backend` is "pandas", "polars" or "pyarrow". Only the first has an `index`."""
    import narwhals.stable.v2 as nw

    plain = {name: v.tolist() if v.dtype == object else v for name, v in columns.items()}
    table = nw.from_dict(plain, backend=backend).to_native()
    if backend != "pandas":
        return table
    for name, values in columns.items():
        if values.dtype == object and table[name].dtype.kind == "f":
            # pandas turns whole numbers with gaps into floats, which also rounds the large ones.
            whole = all(isinstance(value, int | np.integer | None) for value in values)
            table[name] = (
                type(table)({name: values}).astype("Int64")[name] if whole else table[name]
            )
    if index is not None:
        table.index = index
    return table
