"""Correcting the Dublin Core of documents, sites and collections."""

import json
from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from warcport_index.audit.events import Event, EventSubject, log_all
from warcport_index.catalog.tables import captures, corrections, records
from warcport_index.catalog.transaction import Reading, Writing
from warcport_index.curation import save_collection
from warcport_index.records.publishing import Restamp, publish_summaries
from warcport_index.records.stored import StoredRecord, load_stored
from warcport_index.records.summaries import corrections_of
from warcport_index.work.new_jobs import publish_at_once
from warcport_schemas.collections import parse_collection_name
from warcport_schemas.corrections import Changes
from warcport_schemas.errors import NoSuchThing
from warcport_schemas.identifiers import Level, collection_id, is_record_id, record_id_in
from warcport_schemas.places import Scope, area_of, host_key, index_key, place_of
from warcport_schemas.urls import parse_typed_url, split_url

#: A collection keeps these itself, since its set and its listing show them too.
_OF_COLLECTION = ("title", "description")
_DOCUMENTS_AT = sa.select(captures.c.record_id, captures.c.url).where(
    captures.c.place == sa.bindparam("place"), captures.c.record_id.is_not(None)
)
_SITES_AT = sa.select(records.c.id, records.c.host).where(
    records.c.host_key == sa.bindparam("host_key")
)
_MEMBER = sa.select(captures.c.id).where(captures.c.record_id == sa.bindparam("id")).limit(1)


def records_named(tx: Reading, target: str) -> list[StoredRecord]:
    """By id, OAI identifier, `collection:NAME`, `site:HOST`, or URL for all its versions."""
    target = target.strip()
    family, _, member = target.partition(":")
    if is_record_id(target) or family == "oai":
        ids = [record_id_in(target, tx.repository_identifier) or target]
    elif family.lower() == "collection":
        ids = [collection_id(parse_collection_name(member))]
    elif family.lower() == "site":
        host = split_url(parse_typed_url(member).url).host
        rows = tx.rows(_SITES_AT, host_key=index_key(host_key(host)))
        ids = [key for key, its_host in rows if its_host == host] or [key for key, _ in rows]
    else:
        typed = parse_typed_url(target)
        rows = tx.rows(_DOCUMENTS_AT, place=index_key(place_of(typed.url)))
        ids = [key for key, url in rows if url in typed.spellings] or [key for key, _ in rows]
    stored = load_stored(tx, set(filter(is_record_id, ids))).values()
    found = [r for r in stored if r.level != Level.DOCUMENT or tx.row(_MEMBER, id=r.id)]
    if not found:
        raise NoSuchThing(f"There is no record for {target!r}.")
    return sorted(found, key=lambda record: record.id)


def correct(
    tx: Writing,
    actor: str,
    wanted: Iterable[tuple[StoredRecord, Changes]],
    reason: str | None = None,
) -> list[str]:
    """Returns the ids of the records that have changed."""
    changed: dict[str, StoredRecord] = {}
    happened = []
    for record, changes in wanted:
        is_changed = record.level == Level.COLLECTION and _rename(tx, actor, record, changes)
        if _store(tx, record, changes) or is_changed:
            changed[record.id] = record
            facts = {"level": record.level, "elements": sorted(changes)}
            details = {"url": record.url, "values": changes, "reason": reason}
            happened.append(Event(EventSubject.RECORD, record.id, "corrected", facts, details))
    log_all(tx, actor, happened)
    urls = {key: record.url for key, record in changed.items() if record.url}
    publish_at_once(tx, urls, (area_of(Scope.URL, url) for url in urls.values()), Restamp.LIVE)
    publish_summaries(tx, changed.keys() - urls.keys(), Restamp.LIVE)
    return sorted(changed)


def _rename(tx: Writing, actor: str, record: StoredRecord, changes: Changes) -> bool:
    before = tx.policy.collections[record.collection]
    title, description = (
        " ".join(changes[name] or ()) or None if name in changes else getattr(before, name)
        for name in _OF_COLLECTION
    )
    save_collection(tx, actor, after := replace(before, title=title, description=description))
    return after != before


def _store(tx: Writing, record: StoredRecord, changes: Changes) -> bool:
    before = corrections_of(tx, record.id)
    elsewhere = _OF_COLLECTION if record.level == Level.COLLECTION else ()
    merged = {**before, **changes}
    after = {name: v for name, v in merged.items() if v is not None and name not in elsewhere}
    if after == before:
        return False
    tx.run(corrections.delete().where(corrections.c.record_id == record.id))
    if after:
        tx.run(
            corrections.insert(),
            record_id=record.id,
            elements=json.dumps(after, ensure_ascii=False),
        )
    return True
