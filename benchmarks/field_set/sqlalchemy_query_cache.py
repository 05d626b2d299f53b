"""Runs ever new statements, which fill the cache of compiled SQL, after sqlalchemy/sqlalchemy#4560."""

from sqlalchemy import Column, Integer, MetaData, Table, create_engine, literal_column, select

REPORTS = 4000

engine = create_engine("sqlite://")
schema = MetaData()
sales = Table("sales", schema, Column("id", Integer, primary_key=True), Column("amount", Integer))
schema.create_all(engine)

with engine.connect() as connection:
    connection.execute(sales.insert(), [{"amount": amount} for amount in range(20)])
    for report in range(REPORTS):
        statement = select(sales.c.amount).where(sales.c.id > literal_column(f"{report:06} % 20"))
        rows = connection.execute(statement).all()
        if report % 1000 == 0:
            print(report, len(rows))
engine.dispose()
