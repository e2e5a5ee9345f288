"""Committing a batch of captures, with the records that they make."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from warcport_index.catalog.tables import captures, contents, duplicates, handles
from warcport_index.catalog.transaction import KEYS, Writing
from warcport_index.intake.batch import Batch, NewCapture
from warcport_index.intake.loads import Load, advance_load, current_load, note_problems
from warcport_index.intake.revisits import Membership, add_revisits, resolve_revisits
from warcport_index.records.documents import described_kind
from warcport_index.records.publishing import Restamp, publish_documents
from warcport_index.removal.arrivals import add_companions, delete_edited_originals, without_deleted
from warcport_index.warc.volume import Problem

_KNOWN = sa.select(
    *captures.c["identity", "id", "collection", "warc_id", "byte_offset", "member_index"]
).where(captures.c.identity.in_(KEYS))
_LAST_ID = sa.select(sa.func.max(captures.c.id))


class Added(NamedTuple):
    captures: int
    #: By level.
    records: Counter[str]


class _Known(NamedTuple):
    id: int
    collection: str
    position: tuple[object, ...]


def add_batch(tx: Writing, load_id: int, batch: Batch) -> Added:
    """Add what is new in a batch and move the load on, so that a rerun resumes after it."""
    load = current_load(tx, load_id)
    if batch.end <= load.read_to:  # Another ingest of the same file got here first.
        return Added(0, Counter())
    unread = [capture for capture in batch.captures if capture.offset >= load.read_to]
    admitted, turned_away = without_deleted(tx, load.warc_id, unread)
    numbered, fresh, conflicts = _store(tx, load, admitted)
    tx.insert_new(
        handles,
        [
            {"handle": handle, "capture_id": capture_id}
            for capture_id, capture in numbered
            for handle in capture.handles
        ],
    )
    add_revisits(tx, fresh)
    memberships = resolve_revisits(tx, numbered) + [
        Membership(capture.columns["record_id"], load.collection, capture.columns["media_type"])
        for _, capture in fresh
    ]
    delete_edited_originals(tx, [capture_id for capture_id, _ in numbered])
    add_companions(tx, load.warc_id, batch.companions)
    found = [problem for problem in batch.problems if problem.offset >= load.read_to]
    note_problems(tx, load.id, found + conflicts + turned_away)
    advance_load(tx, load, batch.end, len(unread))
    return Added(len(fresh), publish_memberships(tx, memberships))


def publish_memberships(tx: Writing, memberships: Iterable[Membership]) -> Counter[str]:
    """Publish the documents that captures have joined or left."""
    ids = {
        record_id
        for record_id, collection, media_type in memberships
        if record_id and described_kind(tx, collection, media_type)
    }
    # During a sweep, readers may have been shown a state that these captures now undo.
    return publish_documents(tx, ids, Restamp.LIVE if tx.sweeps else Restamp.CHANGED)


def _store(
    tx: Writing, load: Load, unread: list[NewCapture]
) -> tuple[list[tuple[int, NewCapture]], list[tuple[int, NewCapture]], list[Problem]]:
    """Insert the new captures. Returns all with their ids, the new ones, and the conflicts."""
    known = {
        identity: _Known(capture_id, collection, tuple(position))
        for identity, capture_id, collection, *position in tx.rows_for(
            _KNOWN, {capture.identity for capture in unread}
        )
    }
    next_id = (tx.value(_LAST_ID) or 0) + 1
    fresh: list[tuple[int, NewCapture]] = []
    numbered, copies, conflicts = [], [], []
    for capture in unread:
        position = (load.warc_id, capture.offset, capture.columns["member_index"])
        held = known.get(capture.identity)
        if held is None:
            held = known[capture.identity] = _Known(next_id + len(fresh), load.collection, position)
            fresh.append((held.id, capture))
        elif held.position != position:
            copies.append(dict(zip(duplicates.c.keys(), (held.id, *position), strict=True)))
        if held.collection != load.collection:
            message = f"Not added: already held in the collection {held.collection!r}."
            conflicts.append(Problem(capture.offset, f"in {held.collection}", message, False))
        numbered.append((held.id, capture))
    tx.insert(captures, [c.columns | {"id": key, "warc_id": load.warc_id} for key, c in fresh])
    tx.insert_new(contents, [c.content._asdict() for _, c in fresh if c.content])
    tx.insert_new(duplicates, copies)
    return numbered, fresh, conflicts
