"""psycopg 3 at its defaults. Prints the name of each check that passes."""

import logging
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import psycopg
from psycopg import errors
from psycopg.types.json import Json, Jsonb

# It warns of the rest of a pipeline that failed, if that was already sent.
logging.getLogger("psycopg").setLevel(logging.ERROR)

EVERY = (
    True, -2, 2**62, 1.5, -0.1, Decimal("-12345678901234.5678"), "né 'x' \\", "abc", date(2026, 3, 4), time(1, 2, 3, 4),
    datetime(2026, 3, 4, 5, 6, 7, 8), datetime(2026, 7, 1, 12, tzinfo=timezone.utc), timedelta(days=-2, microseconds=5),
    b"\x00\xff", UUID(int=7), {"a": [1, None]}, [1, None], ["a,b", '"', "NULL"],
)  # fmt: skip
SENT = tuple(Jsonb(value) if isinstance(value, dict) else value for value in EVERY)


@contextmanager
def raises(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def ids(conn):
    return [id for (id,) in conn.execute("SELECT id FROM items ORDER BY id")]


def parameters(conn):
    # After five runs psycopg prepares a statement, and an integer's type follows its size.
    for n in [1, 2, 3, 4, 5, 6, 7, 2**20, 2**40, 2**70]:
        assert conn.execute("SELECT %(n)s + 1, %(s)s || '%%'", {"n": n, "s": "a"}).fetchone() == (n + 1, "a%")
    row = conn.execute("SELECT 2 = ANY(%s), 2 = ANY(%s), %s::jsonb", ([1, 2], [], Json({"k": 1}))).fetchone()
    assert row == (True, False, {"k": 1}), row
    conn.execute("SELECT set_config('TimeZone', %s, true)", ["Asia/Tokyo"])
    assert conn.execute("SELECT now()").fetchone()[0].tzinfo == ZoneInfo("Asia/Tokyo")
    conn.rollback()
    assert conn.info.parameter_status("TimeZone") == "UTC"


def types(conn):
    for id, mark in enumerate(["%s", "%t", "%b"]):
        conn.execute(f"INSERT INTO every VALUES ({id}{f', {mark}' * len(SENT)})", SENT)
    conn.execute(f"INSERT INTO every VALUES (3{', %s' * len(SENT)})", [None] * len(SENT))
    for binary in (False, True):
        rows = [row[1:] for row in conn.execute("SELECT * FROM every ORDER BY id", binary=binary)]
        assert rows == [EVERY] * 3 + [(None,) * len(SENT)], rows
    column = conn.execute("SELECT n FROM every").description[0]
    assert (column.name, column.precision, column.scale) == ("n", 20, 4)


def failures(conn):
    try:
        conn.execute("SELECT 'é', nothing FROM items")
        raise AssertionError("no error")
    except errors.UndefinedColumn as error:
        assert error.diag.statement_position == "13"
    with raises(errors.InFailedSqlTransaction):
        conn.execute("SELECT 1")
    conn.rollback()
    with raises(errors.InvalidTextRepresentation):
        conn.execute("INSERT INTO items VALUES (%s)", ["one"])


def transactions(conn):
    with conn.transaction():
        assert conn.execute("INSERT INTO items VALUES (1) RETURNING id").fetchall() == [(1,)]
        with raises(errors.UniqueViolation), conn.transaction():
            conn.execute("INSERT INTO items VALUES (2)")
            conn.execute("INSERT INTO items VALUES (1)")
        with psycopg.connect(sys.argv[1]) as other:
            assert (ids(conn), ids(other)) == ([1], [])
    conn.execute("INSERT INTO items VALUES (3)")
    conn.rollback()
    assert ids(conn) == [1]


def batches(conn):
    cursor = conn.cursor()
    cursor.executemany("INSERT INTO items VALUES (%s, %s)", [(id, str(id)) for id in range(200)])
    assert cursor.rowcount == 200
    conn.commit()
    with raises(errors.UniqueViolation):
        cursor.executemany("INSERT INTO items VALUES (%s)", [(500,), (1,), (501,)])
    conn.rollback()
    assert ids(conn) == list(range(200))
    assert [id for (id,) in cursor.stream("SELECT id FROM items ORDER BY id")] == list(range(200))
    with conn.cursor("named") as named:
        assert [id for (id,) in named.execute("SELECT id FROM items WHERE id >= %s ORDER BY id", [50])] == list(range(50, 200))


def copy(conn):
    cursor = conn.cursor()
    with cursor.copy("COPY every FROM STDIN") as stream:
        stream.write_row((1, *SENT))
    with cursor.copy("COPY every TO STDOUT (FORMAT binary)") as stream:
        data = b"".join(stream)
    conn.execute("DELETE FROM every")
    with cursor.copy("COPY every FROM STDIN (FORMAT binary)") as stream:
        stream.write(data)
    assert conn.execute("SELECT * FROM every").fetchall() == [(1, *EVERY)]
    with raises(errors.InvalidTextRepresentation), cursor.copy("COPY items FROM STDIN") as stream:
        stream.write("1\ta\nx\tb\n")


def cancel(conn):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(conn.execute, "SELECT count(*) FROM (SELECT generate_series(1, 1000000000000)) n")
        while wait([running], timeout=0.02).not_done:
            conn.cancel_safe()
    assert isinstance(running.exception(), errors.QueryCanceled), running.exception()


with psycopg.connect(sys.argv[1]) as connection:
    for check in (parameters, types, failures, transactions, batches, copy, cancel):
        check(connection)
        connection.rollback()
        connection.execute("DELETE FROM items; DELETE FROM every")
        connection.commit()
        print(check.__name__)
