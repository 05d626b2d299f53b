"""Repeats a query whose custom operator misses the statement cache, after sqlalchemy/sqlalchemy#9506."""

from sqlalchemy import Column, Integer, MetaData, Table, create_engine, func, select

SEARCHES = 3200

metadata = MetaData()
users = Table("users", metadata, Column("id", Integer, primary_key=True), Column("rights", Integer))
engine = create_engine("sqlite://")


def main():
    metadata.create_all(engine)
    with engine.begin() as connection:
        connection.execute(users.insert(), [{"rights": number % 16} for number in range(200)])
        for search in range(SEARCHES):
            query = select(func.count()).where(users.c.rights.op("&")(1 << search % 4) > 0)
            found = connection.scalar(query)
            if search % 400 == 0:
                print(f"search {search}: {found} users, {len(engine._compiled_cache)} cached statements")
    engine.dispose()


if __name__ == "__main__":
    main()
