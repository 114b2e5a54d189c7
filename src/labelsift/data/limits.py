"""How much input is accepted. Past a limit the answer is a quick refusal, not a stalled machine."""

from labelsift.common.errors import InputError

MIN_ROWS = 10
MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 2_000_000_000
MAX_CLASSES = 100_000
MAX_CELL_BYTES = 16_000_000
MAX_PIXELS = 150_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_WORKBOOK_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 20_000_000_000
MAX_PACKING = 500
MAX_JSON_DEPTH = 32


def check_limit(count: int, limit: int, things: str, where: str) -> None:
    if count > limit:
        raise InputError(
            f"{where} has {count:,} {things}, and the limit is {limit:,}. Use a part of the data."
        )


def check_shape(rows: int, columns: int, where: str) -> None:
    check_limit(rows, MAX_ROWS, "rows", where)
    check_limit(columns, MAX_COLUMNS, "columns", where)
    check_limit(rows * columns, MAX_CELLS, "cells", where)
