"""The captures of a URL or an area that an audience may know of."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from warcport_index.catalog.tables import captures
from warcport_index.catalog.transaction import Reading
from warcport_schemas.access import Decision
from warcport_schemas.callers import Audience
from warcport_schemas.places import MAX_KEY_CHARS, Area, index_key, place_of
from warcport_schemas.rules import Access, Subject
from warcport_schemas.surt import surt_of
from warcport_schemas.times import Span
from warcport_schemas.urls import TypedUrl


class KnownCapture(NamedTuple):
    id: int
    url: str
    subject: Subject
    status: int | None
    location: str | None
    digest: bytes | None
    decision: Decision
    #: What that decision gives the audience that asked.
    granted: Access

    @property
    def captured_at(self) -> int:
        return self.subject.captured_at

    @property
    def has_payload(self) -> bool:
        """An unresolved revisit has none, and nor has a bare "not modified"."""
        return self.status is not None and self.status != 304


_HIDDEN_ROWS_PER_LEAP = 20
COLUMNS = captures.c[
    "id", "url", "place", "collection", "media_type", "captured_at", "status", "location", "digest"
]
_BY_SURT = (
    sa.select(*COLUMNS)
    .where(captures.c.surt == sa.bindparam("surt"))
    .order_by(captures.c.captured_at)
)
_BY_PLACE = (
    sa.select(*COLUMNS)
    .where(
        sa.tuple_(captures.c.place, captures.c.id)
        > sa.tuple_(sa.bindparam("low"), sa.bindparam("id")),
        captures.c.place < sa.bindparam("high"),
    )
    .order_by(captures.c.place, captures.c.id)
    .limit(sa.bindparam("limit"))
)


def _decided(tx: Reading, rows: Iterable[Any], audience: Audience) -> Iterator[KnownCapture]:
    """Hidden captures too, which must not leave this module."""
    policy, now = tx.policy, tx.now
    for key, url, place, collection, media_type, captured_at, status, location, digest in rows:
        whole_place = place if len(place) < MAX_KEY_CHARS else place_of(url)
        subject = Subject(whole_place, collection, media_type, captured_at)
        decision = policy.decide(subject, now)
        granted = audience.gets(decision.access)
        yield KnownCapture(key, url, subject, status, location, digest, decision, granted)


def known_among(tx: Reading, rows: Iterable[Any], audience: Audience) -> list[KnownCapture]:
    """Of rows with the `COLUMNS`, those that the audience may know of."""
    return [one for one in _decided(tx, rows, audience) if one.granted is not Access.HIDDEN]


def captures_like(tx: Reading, url: str, audience: Audience) -> list[KnownCapture]:
    """The captures that share a URL's SURT key, oldest first."""
    return known_among(tx, tx.stream(_BY_SURT, surt=index_key(surt_of(url))), audience)


def has_hidden(tx: Reading, url: str, audience: Audience) -> bool:
    """For keeping quiet about a URL. The answer itself must not be told."""
    found = _decided(tx, tx.stream(_BY_SURT, surt=index_key(surt_of(url))), audience)
    return any(capture.granted is Access.HIDDEN for capture in found)


def best_matches(similar: list[KnownCapture], typed: TypedUrl) -> list[KnownCapture]:
    """Those of the exact URL if there are any; else those of the same place; else all."""
    if exact := [capture for capture in similar if capture.url in typed.spellings]:
        return exact
    place = place_of(typed.url)
    return [capture for capture in similar if capture.subject.place == place] or similar


def captures_of(tx: Reading, typed: TypedUrl, audience: Audience) -> list[KnownCapture]:
    return best_matches(captures_like(tx, typed.url, audience), typed)


def captures_in(tx: Reading, area: Area, audience: Audience) -> Generator[KnownCapture, None, None]:
    for low, high in area.ranges():
        while low < high:
            rows = tx.walk(
                _BY_PLACE, lambda row: {"id": row[0], "low": row[2]}, low=low, id=0, high=high
            )
            found, low = _decided(tx, rows, audience), high
            for count, capture in enumerate(found):
                if capture.granted is not Access.HIDDEN:
                    if area.covers(capture.subject.place):
                        yield capture
                elif count % _HIDDEN_ROWS_PER_LEAP == 0 and (end := _end_of_hiding(tx, capture)):
                    low = end
                    break


def _end_of_hiding(tx: Reading, capture: KnownCapture) -> str | None:
    """Where to go on, if all from this capture to there is hidden and need not be read."""
    place = capture.subject.place
    hidden = tx.policy.hidden_area_around(place, tx.now)
    if hidden is None or not hidden.has_exact_ranges:
        return None
    return next(high for low, high in hidden.ranges() if low <= index_key(place) < high)


def nearest(candidates: Sequence[KnownCapture], when: Span | None) -> KnownCapture:
    """The capture closest to a time, or else the latest. One with a payload comes first."""

    def rank(capture: KnownCapture) -> tuple[object, ...]:
        at = capture.captured_at
        return (
            not capture.has_payload,
            when.distance_to(at) if when else 0,
            -at,
            capture.decision.access.strictness,
            capture.status != 200,
            capture.url,
            capture.digest or b"",
        )

    return min(candidates, key=rank)
