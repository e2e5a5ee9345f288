"""Whether a URL is collected, and what restrictions apply to it."""

from contextlib import closing
from itertools import islice
from typing import Any

from warcport_index.catalog.transaction import Reading
from warcport_index.reads.absence import NOT_COLLECTED, exclusion_of, removal_in, removal_instead_of
from warcport_index.reads.captures import KnownCapture, captures_in, captures_of, nearest
from warcport_index.reads.crawl_state import crawl_state_of
from warcport_index.reads.partner_records import partners_holding
from warcport_schemas.access import Decision
from warcport_schemas.callers import Audience
from warcport_schemas.links import capture_link
from warcport_schemas.places import Scope, area_of, place_of
from warcport_schemas.rules import Access, Subject
from warcport_schemas.times import Span, day_of, rfc3339
from warcport_schemas.urls import TypedUrl

#: The most captures that one request counts by path, host or domain.
MAX_COUNTED = 100_000


def status_of(
    tx: Reading,
    typed: TypedUrl,
    audience: Audience,
    base_url: str,
    scope: Scope = Scope.URL,
    at: Span | None = None,
    max_counted: int = MAX_COUNTED,
) -> dict[str, Any]:
    if scope is Scope.URL:
        found, is_truncated = captures_of(tx, typed, audience), False
        if removal := removal_instead_of(tx, typed, found, audience):
            found = []
        candidates = found
    else:
        area = area_of(scope, typed.url)
        with closing(captures_in(tx, area, audience)) as within:
            found = list(islice(within, max_counted))
            is_truncated = next(within, None) is not None
        removal = None if found else removal_in(tx, area, audience)
        # An area is as open as its most open capture. Its link goes to its own URL if it can.
        least = min((capture.decision.access.strictness for capture in found), default=0)
        candidates = [capture for capture in found if capture.decision.access.strictness == least]
        place = place_of(typed.url)
        candidates = [one for one in candidates if one.subject.place == place] or candidates
    status: dict[str, Any] = {
        "url": typed.url,
        "state": "collected",
        "reason": None,
        "captures": len(found),
        "truncated": is_truncated,
        "first_capture": None,
        "last_capture": None,
        "access": None,
        "link": None,
        "partners": [],
    }
    if found:
        chosen = nearest(candidates, at)
        times = [capture.captured_at for capture in found]
        status["reason"] = chosen.decision.message
        status["first_capture"] = rfc3339(min(times))
        status["last_capture"] = rfc3339(max(times))
        status["access"] = chosen.decision.access.value
        if chosen.has_payload:
            status["link"] = capture_link(base_url, chosen.captured_at, chosen.url)
        if scope is Scope.URL and all(map(_is_open_error, found)):
            crawled = crawl_state_of(tx, typed, audience)
            status |= crawled._asdict() if crawled and crawled.state == "failed" else {}
    else:
        absence = removal or exclusion_of(tx, typed.url, audience)
        status |= (absence or crawl_state_of(tx, typed, audience) or NOT_COLLECTED)._asdict()
        if not removal:  # What we have taken down, we do not point to elsewhere.
            status["partners"] = partners_holding(tx, typed, scope, at, audience)
    return status


def _is_open_error(capture: KnownCapture) -> bool:
    """The status of a closed capture is not told."""
    return (capture.status or 0) >= 400 and capture.granted.has_record


def restrictions_on(
    tx: Reading,
    typed: TypedUrl,
    audience: Audience,
    at: Span | None = None,
    media_type: str | None = None,
) -> dict[str, Any]:
    subject, chosen = subject_asked_about(tx, typed, audience, at, media_type)
    if chosen and chosen.subject == subject:
        decision = chosen.decision
    else:
        decision = tx.policy.foresee(subject, tx.now, audience)
    captured = chosen and rfc3339(chosen.captured_at)
    return {"url": typed.url, "captured": captured, **terms_of(decision, audience)}


def subject_asked_about(
    tx: Reading, typed: TypedUrl, audience: Audience, at: Span | None, media_type: str | None
) -> tuple[Subject, KnownCapture | None]:
    """The capture that replay would show; without one, a capture made at that time."""
    found = captures_of(tx, typed, audience)
    if not found or removal_instead_of(tx, typed, found, audience):
        return Subject(
            place_of(typed.url), None, media_type or "", at.start if at else tx.now
        ), None
    chosen = nearest(found, at)
    return chosen.subject._replace(media_type=media_type or chosen.subject.media_type), chosen


def terms_of(decision: Decision, audience: Audience) -> dict[str, Any]:
    """The part of a decision that callers are told."""
    opens_at = decision.opens_at
    return {
        "access": decision.access.value,
        "allowed": audience.gets(decision.access) is Access.OPEN,
        "message": decision.message,
        "basis": decision.basis,
        "opens_on": None if opens_at is None else day_of(opens_at),
        "opens_at": None if opens_at is None else rfc3339(opens_at),
    }
