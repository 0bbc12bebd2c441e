"""Prints what SQLAlchemy and pandas learn of the schema on two servers."""
import sys

import pandas
import sqlalchemy


def report(url):
    engine = sqlalchemy.create_engine(url.replace("postgres:", "postgresql+psycopg:", 1))
    inspector = sqlalchemy.inspect(engine)
    print("schema", inspector.default_schema_name, inspector.has_schema("public"), inspector.has_schema("absent"))
    print("tables", sorted(inspector.get_table_names()), inspector.get_temp_table_names(), inspector.get_sequence_names())
    print("views", inspector.get_view_names(), inspector.get_materialized_view_names())
    print("types", inspector.get_enums(), inspector.get_domains())
    print("has_table", [inspector.has_table(name) for name in ("orders", "Line Items", "large", "totals", "absent", "ORDERS")])
    for name in ("orders", "Line Items", "large", "totals"):
        print(name, inspector.get_pk_constraint(name), inspector.get_foreign_keys(name), inspector.get_indexes(name))
        print(inspector.get_unique_constraints(name), inspector.get_check_constraints(name), inspector.get_table_comment(name))
        for column in inspector.get_columns(name):
            print(" ", column)

    metadata = sqlalchemy.MetaData()
    orders = sqlalchemy.Table("orders", metadata, autoload_with=engine)
    with engine.connect() as connection:
        print(connection.execute(sqlalchemy.select(orders.c.customer, orders.c.tags).where(orders.c.id == 1)).all())
    metadata.reflect(engine, views=True)
    print(sorted(metadata.tables))
    frame = pandas.read_sql("orders", engine).sort_values("id")
    print(frame.dtypes.to_dict(), frame[["id", "customer", "amount"]].values.tolist())


report(sys.argv[1])
print(end="\f")
report(sys.argv[2])
