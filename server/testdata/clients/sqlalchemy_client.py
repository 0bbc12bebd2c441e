"""SQLAlchemy over psycopg 3, and pandas over that. Prints the name of each check that passes."""

import sys
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pandas
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql

engine = sa.create_engine(sys.argv[1].replace("postgres://", "postgresql+psycopg://"))

COLUMNS = {
    "id": (sa.Integer, 1), "b": (sa.Boolean, True), "i2": (sa.SmallInteger, -2), "i8": (sa.BigInteger, 2**62),
    "f4": (sa.REAL, 1.5), "f8": (sa.Double, -0.1), "n": (sa.Numeric(20, 4), Decimal("12.5000")), "s": (sa.Text, "né"),
    "v": (sa.String(5), "abc"), "d": (sa.Date, date(2026, 3, 4)), "t": (sa.Time, time(1, 2, 3)),
    "ts": (sa.DateTime, datetime(2026, 3, 4, 5, 6, 7, 8)),
    "tz": (sa.DateTime(timezone=True), datetime(2026, 7, 1, 12, tzinfo=timezone.utc)),
    "iv": (sa.Interval, timedelta(hours=36)), "raw": (sa.LargeBinary, b"\x00\xff"), "u": (sa.Uuid, UUID(int=7)),
    "j": (postgresql.JSONB, {"a": [1]}), "ints": (sa.ARRAY(sa.Integer), [1, None]), "words": (sa.ARRAY(sa.Text), ["a b"]),
}  # fmt: skip
every = sa.Table("every", sa.MetaData(), *[sa.Column(name, kind) for name, (kind, _) in COLUMNS.items()])


class Base(orm.DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True, autoincrement=False)
    name: orm.Mapped[str | None]


def count():
    return pandas.read_sql(sa.select(sa.func.count()).select_from(Item), engine).iat[0, 0]


def types():
    values = {name: value for name, (_, value) in COLUMNS.items()}
    with engine.begin() as conn:
        conn.execute(every.insert(), values)
        row = conn.execute(every.select()).mappings().one()
    assert row == values, row
    frame = pandas.read_sql("SELECT i8, f8, b, ts, tz, iv, n, s FROM every", engine)
    assert "".join(dtype.kind for dtype in frame.dtypes) == "ifbMMmfO", frame.dtypes
    assert list(frame.iloc[0]) == [values[name] for name in frame.columns]


def batches():
    with orm.Session(engine) as session, session.begin():
        session.add_all(Item(id=id, name=f"n{id % 2}") for id in range(100))
    with engine.begin() as conn:
        added = conn.execute(sa.insert(Item).returning(Item.id), [{"id": id} for id in range(100, 110)])
        assert sorted(added.scalars()) == list(range(100, 110))
    pandas.DataFrame({"id": range(110, 120), "name": "frame"}).to_sql("items", engine, if_exists="append", index=False)
    with engine.connect().execution_options(stream_results=True) as conn:
        assert [len(chunk) for chunk in pandas.read_sql("SELECT * FROM items", conn, chunksize=50)] == [50, 50, 20]


def parameters():
    query = sa.text("SELECT name, count(*) AS n FROM items WHERE id < :below GROUP BY name ORDER BY name")
    assert pandas.read_sql(query, engine, params={"below": 5}).to_dict("list") == {"name": ["n0", "n1"], "n": [3, 2]}
    query = sa.select(Item.id).where(Item.id.in_([1, 2, 3]), Item.name.startswith("n")).order_by(Item.id).limit(2).offset(1)
    assert list(pandas.read_sql(query, engine)["id"]) == [2, 3]
    assert pandas.read_sql("items", engine).shape == (120, 2)


def transactions():
    with orm.Session(engine) as session:
        session.get_one(Item, 1).name = "kept"
        with session.begin_nested() as savepoint:
            session.execute(sa.delete(Item))
            savepoint.rollback()
        session.commit()
        assert session.get_one(Item, 1).name == "kept"
    assert count() == 120


def failures():
    try:
        with engine.begin() as conn:
            conn.execute(sa.insert(Item), [{"id": 500}, {"id": 1}])
        raise AssertionError("no error")
    except sa.exc.IntegrityError as error:
        assert error.orig.sqlstate == "23505"
    assert count() == 120


def copy():
    def by_copy(table, conn, _columns, rows):
        with conn.connection.cursor().copy(f"COPY {table.name} FROM STDIN") as stream:
            for row in rows:
                stream.write_row(row)

    pandas.DataFrame({"id": [200, 201], "name": ["a\tb", None]}).to_sql("items", engine, if_exists="append", index=False, method=by_copy)
    assert count() == 122


def cancel():
    with engine.connect() as conn, ThreadPoolExecutor() as pool:
        driver = conn.connection.driver_connection
        running = pool.submit(conn.exec_driver_sql, "SELECT count(*) FROM (SELECT generate_series(1, 1000000000000)) n")
        while wait([running], timeout=0.02).not_done:
            driver.cancel_safe()
        assert running.exception().orig.sqlstate == "57014"


for check in (types, batches, parameters, transactions, failures, copy, cancel):
    check()
    print(check.__name__)
