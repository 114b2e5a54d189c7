"""Move values between Arrow, NumPy and Python without importing pandas.

`pa.array`, `pa.scalar` and `to_numpy` all import it, which takes longer than reading a small file.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()


def from_numpy(values: np.ndarray, known: np.ndarray | None = None) -> pa.Array:
    """Numbers or booleans, null where `known` is False."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = _bits(values) if values.dtype == bool else pa.py_buffer(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None if known is None else _bits(known), data])


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    encoded = [text.encode(errors="replace") if text else b"" for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    known = _bits(np.array([text is not None for text in texts], bool))
    buffers = [known, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(texts), buffers)


def to_numpy(array: pa.Array, dtype: type, missing: float = 0) -> np.ndarray:
    """A copy as numbers of that type, with `missing` for nulls."""
    if not len(array):
        return np.empty(0, dtype)
    array = whole(array).cast(pa.from_numpy_dtype(dtype), safe=False)
    values: np.ndarray = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[
        array.offset :
    ]
    return (
        np.where(mask(array.is_null()), dtype(missing), values)
        if array.null_count
        else values.copy()
    )


def to_floats(array: pa.Array) -> np.ndarray:
    """float64 with NaN for nulls: a view of Arrow's memory if that has the same, else a copy."""
    if array.type == pa.float64() and len(array):
        values = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
        if not array.null_count or np.isnan(values[mask(array.is_null())]).all():
            return values
    return to_numpy(array, np.float64, np.nan)


def release_unused() -> None:
    """Arrow holds on to the memory that it has freed, where NumPy cannot use it."""
    pa.default_memory_pool().release_unused()


def mask(flags: pa.Array) -> np.ndarray:
    """Booleans, with False for nulls."""
    return to_numpy(flags, np.uint8).view(bool)


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return pa.concat_arrays(array.chunks) if array.num_chunks else pa.nulls(0, array.type)


def without_views(kind: pa.DataType) -> pa.DataType:
    """Arrow can neither take from nor filter string and binary views."""
    return {pa.string_view(): TEXT, pa.binary_view(): pa.large_binary()}.get(kind, kind)


def solid(data: pa.Table) -> pa.Table:
    if not data.num_columns:  # a cast would forget how many rows there are
        return data
    fields = [field.with_type(without_views(field.type)) for field in data.schema]
    return data.cast(pa.schema(fields, data.schema.metadata))


def filter_rows(data: pa.Table, stays: np.ndarray) -> pa.Table:
    return data if stays.all() else solid(data).filter(from_numpy(stays)).cast(data.schema)


def blank_out(array: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, pa.nulls(1, array.type)[0], array)


def spread_sample(array: pa.Array, size: int = 500) -> pa.Array:
    """At most `size` values that are not null, from all over the array."""
    known = array.drop_null()
    if len(known) <= size:
        return known
    return known.take(from_numpy(np.linspace(0, len(known) - 1, size).astype(np.int64)))


def factorize(array: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each row's position among the distinct values (-1 for null), and those values."""
    encoded = whole(array).dictionary_encode()
    return to_numpy(encoded.indices, np.int64, -1), encoded.dictionary


def objects(values: Sequence[object]) -> np.ndarray:
    """An object array with one entry a value, whatever the values are."""
    return np.fromiter(values, object, len(values))


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or kind == pa.string_view()


def is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_simple(kind: pa.DataType) -> bool:
    """Whether Arrow can count and compare such values."""
    if pa.types.is_dictionary(kind):
        return is_simple(kind.value_type)
    return not pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _bits(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
