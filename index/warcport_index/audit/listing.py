"""Reading the log."""

import json
from collections.abc import Iterator
from operator import gt, lt
from typing import Any, NamedTuple

import sqlalchemy as sa

from warcport_index.audit.events import EventSubject
from warcport_index.catalog.tables import event_details, events
from warcport_index.catalog.transaction import Reading, Row
from warcport_schemas.errors import InvalidInput
from warcport_schemas.times import Span, rfc3339

_PART_ROWS = 1000
_WITH_DETAILS = sa.select(events, *event_details.c["salt", "details", "url"]).outerjoin(
    event_details, event_details.c.event_id == events.c.id
)


class EventFilter(NamedTuple):
    #: Such as `rule.added`, or `rule` for all that happens to rules.
    kind: str | None = None
    subject: str | None = None
    actor: str | None = None
    #: A part of the URL that the event names.
    url: str | None = None
    first: Span | None = None
    last: Span | None = None


def event_rows(
    tx: Reading, wanted: EventFilter, after: int | None = None, *, newest_first: bool = False
) -> Iterator[Row]:
    """As they are stored."""
    order, follows = (events.c.id.desc(), lt) if newest_first else (events.c.id.asc(), gt)
    query = _WITH_DETAILS.where(*_conditions(wanted)).order_by(order).limit(_PART_ROWS)
    while rows := tx.rows(query if after is None else query.where(follows(events.c.id, after))):
        yield from rows
        after = rows[-1].id


def list_events(
    tx: Reading, wanted: EventFilter, after: int | None = None, *, newest_first: bool = False
) -> Iterator[dict[str, Any]]:
    for row in event_rows(tx, wanted, after, newest_first=newest_first):
        yield {
            "id": row.id,
            "at": rfc3339(row.at),
            "kind": row.kind,
            "subject": row.subject,
            "actor": row.actor,
            "facts": json.loads(row.facts),
            "details": row.details and json.loads(row.details),
            "salt": row.salt,
            "digest": row.digest,
            "hash": row.hash,
        }


def _conditions(wanted: EventFilter) -> Iterator[sa.ColumnElement[bool]]:
    if wanted.kind:
        if wanted.kind.partition(".")[0] not in set(EventSubject):
            raise InvalidInput(
                f"{wanted.kind!r} is no kind of event. Use: {', '.join(EventSubject)}."
            )
        is_family = events.c.kind.startswith(f"{wanted.kind}.", autoescape=True)
        yield sa.or_(events.c.kind == wanted.kind, is_family)
    if wanted.subject:
        yield events.c.subject == wanted.subject
    if wanted.actor:
        yield events.c.actor.in_([wanted.actor, f"token:{wanted.actor}", f"cli:{wanted.actor}"])
    if wanted.url:
        yield event_details.c.url.icontains(wanted.url, autoescape=True)
    if wanted.first:
        yield events.c.at >= wanted.first.start
    if wanted.last:
        yield events.c.at < wanted.last.end
