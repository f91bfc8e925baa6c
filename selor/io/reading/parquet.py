"""Read a Parquet file."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from selor.columns.cells import STORED, clean, stored_cell
from selor.errors import InputError
from selor.io.reading import limits
from selor.io.reading.batches import BATCH_CELLS, BATCH_CHARACTERS, to_frame
from selor.io.reading.header import column_names
from selor.io.reading.source import Source


def parquet_batches(source: Source) -> Iterator[pd.DataFrame]:
    """Batches of a Parquet file, with rows numbered from 1."""
    try:
        schema = pq.read_schema(source.file)
        column_names(schema.names)
        kept = [name for name in schema.names if not name.startswith("__index_level_")]
        names = column_names([clean(name) for name in kept])
        # Repeated strings stay packed until their full size is known.
        flat = [field.name for field in schema if not field.type.num_fields]
        file = pq.ParquetFile(source.file, read_dictionary=flat)
        source.rows = file.metadata.num_rows
        start = 1
        for batch in file.iter_batches(max(500, BATCH_CELLS // max(1, len(kept))), columns=kept):
            size = sum(map(_unpacked_size, batch.columns))
            step = max(1, len(batch) * BATCH_CHARACTERS // max(size, 1))
            limits.check_packing(size, source.packed_size)
            for offset in range(0, len(batch), step):
                part = batch.slice(offset, step)
                columns = dict(zip(names, map(_strings, part.columns), strict=True))
                yield to_frame(columns, range(start, start + len(part)))
                start += len(part)
    except pa.ArrowException as error:
        raise InputError(f"The Parquet file cannot be read ({error}). Save it again.") from error


def _unpacked_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes


def _strings(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_floating(kind):
        column = pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return pc.binary_join_element_wise(STORED, column.cast(pa.string()), "")
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r" 00:00:00(\.0+)?$", "")
    if pa.types.is_duration(kind):  # Arrow would spell it as a count without a unit
        return pa.array(column.to_pandas().astype("str"), pa.large_string(), from_pandas=True)
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.array(map(stored_cell, column.to_pylist()), pa.large_string())
    return column
