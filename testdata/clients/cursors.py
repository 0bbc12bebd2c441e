"""Named cursors and subscriptions in psycopg, on the table orders and the query spend."""

import contextlib
import sys

import psycopg

with psycopg.connect(sys.argv[1]) as conn, psycopg.connect(sys.argv[1], autocommit=True) as writer:
    for binary in (False, True):
        with conn.cursor("numbers", binary=binary) as cursor:
            cursor.execute("SELECT n, n::text AS word FROM generate_series(1, %s) AS n", [250])
            assert [column.name for column in cursor.description] == ["n", "word"]
            assert cursor.fetchone() == (1, "1")
            cursor.scroll(9)
            assert [n for n, _ in cursor] == list(range(11, 251))

    with conn.cursor("held", withhold=True) as cursor:
        cursor.execute("SELECT customer FROM orders")
        conn.commit()
        assert cursor.fetchall() == [("ada",)]

    with conn.cursor("changes") as cursor:
        cursor.execute("SUBSCRIBE spend WITH (progress)")
        (last, *first), (_, *progress) = cursor.fetchmany(1000)
        assert (first, progress) == ([1, "ada", 20], [0, None, None])

    writer.execute("INSERT INTO orders VALUES (2, 'ada', 22)")
    with conn.cursor("changes") as cursor:
        cursor.execute("SUBSCRIBE spend AFTER %s", [last])
        assert [row[1:] for row in cursor.fetchmany(1000)] == [(-1, "ada", 20), (1, "ada", 42)]

    with conn.cursor().copy("COPY (SUBSCRIBE orders WITH (snapshot = false)) TO STDOUT") as copy:
        writer.execute("INSERT INTO orders VALUES (3, 'ada', 0)")
        assert copy.read_row()[1:] == ("1", "3", "ada", "0")
        conn.cancel()
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            copy.read_row()
    conn.rollback()

    rows = writer.cursor().stream("SUBSCRIBE spend")
    assert next(rows)[1:] == (1, "ada", 42)
    rows.close()
    assert writer.execute("SELECT 1").fetchone() == (1,)
