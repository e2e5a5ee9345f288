"""Is this URL collected?"""

import calendar
from collections import Counter
from contextlib import suppress
from typing import Any

import flask
from babel import dates
from flask import request
from flask.typing import ResponseReturnValue

from warcport_harvest.learn.refinding import refind
from warcport_index.catalog.transaction import Reading
from warcport_index.reads.captures import KnownCapture
from warcport_index.reads.denials import Restricted
from warcport_index.reads.status import restrictions_on, status_of
from warcport_index.reads.versions import history_of
from warcport_index.search.engine import SearchUnavailable
from warcport_schemas.learning import DEFAULT_TERMS, SignatureMethod
from warcport_schemas.links import capture_link
from warcport_schemas.rules import Access
from warcport_schemas.times import datetime_of
from warcport_schemas.urls import TypedUrl, parse_typed_url, split_url
from warcport_server.admission import current_caller
from warcport_server.context import current_archive, prefix_served
from warcport_server.pages.forms import attempt, typed
from warcport_server.pages.language import language
from warcport_server.pages.layout import page
from warcport_server.portal.searching import histogram

blueprint = flask.Blueprint("checking", __name__)

_VERSIONS_SHOWN = 20
_CAPTURES_SHOWN = 1000
_COPIES_SHOWN = 5


@blueprint.get("/check")
def check() -> ResponseReturnValue:
    if "url" in request.args:
        with attempt(), current_archive().catalog.reading() as tx:
            return page("portal/check", **_all_about(tx, parse_typed_url(typed("url"))))
    return page("portal/check", status=None)


def _all_about(tx: Reading, url: TypedUrl) -> dict[str, Any]:
    audience, prefix, copies = current_caller().audience, prefix_served(), []
    captures, versions = history_of(tx, url, audience, _VERSIONS_SHOWN)
    with suppress(Restricted, SearchUnavailable):
        how = prefix, SignatureMethod.HYBRID, DEFAULT_TERMS, _COPIES_SHOWN
        copies = refind(tx, current_archive().search_engine, url, audience, *how)["hits"]
    by_year = Counter(datetime_of(one.captured_at).year for one in captures)
    asked = request.args.get("year", type=int)
    year = asked if asked in by_year else max(by_year, default=None)
    in_year = [_entry(one) for one in captures if datetime_of(one.captured_at).year == year]
    return {
        "status": status_of(tx, url, audience, prefix),
        "terms": restrictions_on(tx, url, audience),
        "host": split_url(url.url).host,
        "versions": versions,
        "copies": copies,
        "years": histogram(by_year),
        "year": year,
        "months": _months(year, in_year) if year else [],
        "weekdays": [dates.get_day_names("narrow", "stand-alone", language())[n] for n in range(7)],
        "captures": in_year[-_CAPTURES_SHOWN:],
    }


def _entry(capture: KnownCapture) -> dict[str, Any]:
    can_be_read = capture.granted is Access.OPEN and capture.has_payload
    return {
        "at": capture.captured_at,
        "access": capture.decision.access.value,
        "status": capture.status if capture.granted.has_record else None,
        "link": can_be_read and capture_link(prefix_served(), capture.captured_at, capture.url),
    }


def _months(year: int, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A day has its last capture that can be read, or else its last."""
    in_order = sorted(entries, key=lambda one: bool(one["link"]))
    days = {datetime_of(one["at"]).timetuple()[1:3]: one for one in in_order}
    names = dates.get_month_names("wide", "stand-alone", language())
    return [
        {
            "name": names[month],
            "weeks": calendar.Calendar().monthdayscalendar(year, month),
            "days": {day: one for (its_month, day), one in days.items() if its_month == month},
        }
        for month in range(1, 13)
    ]
