from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables.cells import RawRows, format_cell
from crowdgold_core.formats.tables.source import TableSource

_CORRUPTION_ERRORS = (pa.ArrowException, OSError, ValueError, OverflowError)


def open_parquet_source(path: Path, name: str) -> TableSource:
    corruption_error = UserError(f"{name} is a damaged Parquet file.")
    try:
        metadata = pq.read_metadata(path)
        names = pq.read_schema(path).names
        uncompressed_bytes = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    except _CORRUPTION_ERRORS:
        raise corruption_error from None
    if metadata.num_rows > limits.MAX_ROWS:
        raise UserError(f"{name} has more than {limits.MAX_ROWS:,} rows.")
    if uncompressed_bytes > limits.MAX_UNPACKED_BYTES:
        raise UserError(f"{name} unpacks to more than {limits.MAX_UNPACKED_BYTES // 2**20:,} MB.")

    def iterate_records() -> RawRows:
        row_count = 0
        try:
            with pq.ParquetFile(path) as file:
                # Small batches, since one long text may be stored once and stand in every row.
                for batch in file.iter_batches(batch_size=256, use_threads=False):
                    columns = [
                        [value if type(value) is str else format_cell(value) for value in column.to_pylist()]
                        for column in batch.columns
                    ]
                    yield from enumerate(map(list, zip(*columns, strict=True)), row_count + 1)
                    row_count += batch.num_rows
        except _CORRUPTION_ERRORS:
            raise corruption_error from None

    return TableSource("Parquet", iterate_records, metadata.num_rows, names, row_unit="row")
