"""Deleting the payload that an edit has replaced. Its captures stay, with no bytes of their own."""

import sqlalchemy as sa

from warcport_index.audit.events import EventSubject
from warcport_index.catalog.tables import captures
from warcport_index.catalog.transaction import KEYS, Reading, Row, Writing
from warcport_index.removal.cuts import cut_captures, cut_companions
from warcport_index.removal.heirs import keep_as_copies, settle
from warcport_index.removal.leftovers import drop_unused_text

_WITH_ORIGINAL = captures.select().where(
    captures.c.place == sa.bindparam("place"), captures.c.digest == sa.bindparam("digest")
)
_STRIP = (
    captures.update()
    .where(captures.c.id.in_(KEYS))
    .values(warc_id=None, original_id=None, content_id=None)
)


def captures_with(tx: Reading, place: str, digest: bytes) -> list[Row]:
    return list(tx.rows(_WITH_ORIGINAL, place=place, digest=digest))


def delete_originals(tx: Writing, edit_id: int, place: str, digest: bytes) -> None:
    rows = captures_with(tx, place, digest)
    ids = [row.id for row in rows]
    keep_as_copies(tx, [row for row in rows if row.record_type == "revisit"])
    holders = [row for row in rows if row.record_type != "revisit"]
    cut_captures(tx, holders, EventSubject.EDIT.named(edit_id))
    tx.run_for(_STRIP, ids)
    settle(tx, ids)
    drop_unused_text(tx, rows)
    cut_companions(tx, [place])
