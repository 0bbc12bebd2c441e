"""Writes the sample files of this folder. It needs pyarrow and duckdb."""
from datetime import date, datetime, time, timezone
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

moment = datetime(1969, 12, 31, 23, 59, 58, 123000)
types = pa.table({name: pa.array([value, None], kind) for name, kind, value in [
    ("i8", pa.int8(), -128), ("u32", pa.uint32(), 2**32 - 1), ("u64", pa.uint64(), 2**64 - 1),
    ("f16", pa.float16(), 1.5), ("f32", pa.float32(), 0.1), ("f64", pa.float64(), float("-inf")), ("flag", pa.bool_(), True),
    ("small", pa.decimal128(5, 2), Decimal("-1.50")), ("large", pa.decimal128(38, 2), Decimal("-123456789012345678901234567890.12")),
    ("day", pa.date32(), date(1969, 12, 31)), ("clock", pa.time32("ms"), time(1, 2, 3, 4000)), ("fine", pa.time64("ns"), time(1, 2, 3, 4)),
    ("ms", pa.timestamp("ms"), moment), ("ns", pa.timestamp("ns", "UTC"), moment.replace(tzinfo=timezone.utc)),
    ("Full Name", pa.string(), "Zoë"), ("raw", pa.binary(), b"\0\xff"), ("nothing", pa.null(), None),
    ("list", pa.list_(pa.int32()), [1, None]), ("grid", pa.list_(pa.list_(pa.int32())), [[1], [], None, [2, 3]]),
    ("item", pa.struct([("a", pa.string()), ("b", pa.list_(pa.struct([("c", pa.date32())])))]), {"a": None, "b": [{"c": date(2026, 3, 4)}, None]}),
    ("map", pa.map_(pa.int32(), pa.string()), [(1, "x"), (2, None)]),
]})
pq.write_table(types, "types.parquet", store_schema=False, write_statistics=False)
pq.write_table(types, "types-old.parquet", store_schema=False, write_statistics=False,
               use_deprecated_int96_timestamps=True, use_compliant_nested_type=False, store_decimal_as_integer=True)

duckdb.sql("""COPY (SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID AS id, INTERVAL '14 months 2 days 3.004 seconds' AS span,
    '{"a": [1]}'::JSON AS doc, 'b'::ENUM('a', 'b') AS choice, -12.345::DECIMAL(12, 3) AS amount, TIMESTAMP '2026-03-04 05:06:07.000008' AS ts,
    {'doc': '[true]'::JSON, 'list': ['x']} AS item) TO 'duckdb.parquet'""")

# Every file in rows/ holds the same rows, in several row groups and pages.
rows = pa.table({
    "n": [None if i % 7 == 0 else i * i for i in range(120)],
    "f": [None if i % 5 == 0 else i / 4 for i in range(120)],
    "s": [None if i % 11 == 0 else f"name {i % 9}" for i in range(120)],
    "b": [None if i % 13 == 0 else i % 3 == 0 for i in range(120)],
    "l": [None if i % 6 == 0 else list(range(i % 4)) for i in range(120)],
})
for name, options in {
    "plain": dict(compression="none", use_dictionary=False),
    "snappy": dict(compression="snappy", write_page_checksum=True),
    "gzip-v2": dict(compression="gzip", data_page_version="2.0", write_page_index=True),
    "brotli": dict(compression="brotli", dictionary_pagesize_limit=40),
    "lz4-delta": dict(compression="lz4", use_dictionary=False,
                      column_encoding={"n": "DELTA_BINARY_PACKED", "f": "BYTE_STREAM_SPLIT", "s": "DELTA_BYTE_ARRAY", "b": "RLE"}),
    "zstd-split": dict(compression="zstd", use_dictionary=False, data_page_version="2.0",
                       column_encoding={"n": "BYTE_STREAM_SPLIT", "s": "DELTA_LENGTH_BYTE_ARRAY"}),
}.items():
    pq.write_table(rows, f"rows/{name}.parquet", row_group_size=70, data_page_size=1, write_batch_size=25,
                   store_schema=False, write_statistics=False, **options)
duckdb.sql("COPY rows TO 'rows/duckdb.parquet'")
duckdb.sql("COPY rows TO 'rows/duckdb-v2.parquet' (PARQUET_VERSION V2, COMPRESSION zstd)")
