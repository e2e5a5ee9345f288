"""What the tables are made of."""

from sqlalchemy import (
    BigInteger,
    Index,
    Integer,
    MetaData,
    Text,
    text,
)

schema = MetaData()

#: Text that sorts by byte, which key ranges rely on.
Key = Text().with_variant(Text(collation="C"), "postgresql")
#: SQLite makes only a plain INTEGER the row's own key.
Serial = BigInteger().with_variant(Integer(), "sqlite")


def sparse(name: str, *columns: str, where: str) -> Index:
    """An index of only the rows that have a value in one column."""
    condition = text(f"{where} IS NOT NULL")
    return Index(name, *columns, sqlite_where=condition, postgresql_where=condition)
