"""Counters that are kept up to date by differences."""

from collections import Counter

import sqlalchemy as sa

from warcport_index.catalog.tables import tallies
from warcport_index.catalog.transaction import Reading, Writing

#: Owner, name and value, to the amount to add.
Differences = Counter[tuple[str, str, str]]

_IS_TALLY = sa.and_(*(column == sa.bindparam(column.name) for column in tallies.primary_key))
_DROP_IF_ZERO = tallies.delete().where(_IS_TALLY, tallies.c.n == 0)
_READ = sa.select(tallies.c.n).where(_IS_TALLY)


def add_to_tallies(tx: Writing, differences: Differences) -> None:
    rows = [
        {"owner": owner, "name": name, "value": value, "n": n}
        for (owner, name, value), n in differences.items()
        if n
    ]
    tx.insert_or_add(tallies, "n", rows)
    lowered = [key for key, n in differences.items() if n < 0]
    tx.run_many(_DROP_IF_ZERO, [{"owner": o, "name": n, "value": v} for o, n, v in lowered])


def tally(tx: Reading, owner: str, name: str, value: str) -> int:
    return tx.value(_READ, owner=owner, name=name, value=value) or 0
