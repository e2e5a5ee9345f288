"""Deciding on site owners' requests."""

from typing import Any

import flask
from flask import request
from flask.typing import ResponseReturnValue

from warcport_index.catalog.transaction import Reading
from warcport_index.reads.status import status_of
from warcport_index.rights import requests as owners
from warcport_schemas.callers import Audience
from warcport_schemas.owner_requests import RequestState, Ruling
from warcport_schemas.places import Scope
from warcport_schemas.rule_terms import parse_choice
from warcport_schemas.urls import TypedUrl
from warcport_server.admission import current_actor
from warcport_server.api.answers import page_of
from warcport_server.context import current_archive, prefix_served
from warcport_server.pages.forms import attempt, is_post, typed
from warcport_server.pages.layout import go_to, page

blueprint = flask.Blueprint("requests", __name__)

_A_PAGE = 50


@blueprint.get("/console/requests")
def listing() -> ResponseReturnValue:
    state = parse_choice(RequestState, typed("state") or RequestState.WAITING)

    def read(tx: Reading, after: int, most: int) -> list[dict[str, Any]]:
        return list(map(owners.staff_view_of, owners.list_requests(tx, state, after, most)))

    listed = page_of("requests", _A_PAGE, request.args.get("cursor"), read)
    return page("console/requests", state=state, **listed)


@blueprint.route("/console/requests/<int:id>", methods=["GET", "POST"])
def one(id: int) -> ResponseReturnValue:
    archive = current_archive()
    if is_post():
        with attempt(), archive.catalog.writing() as writing:
            ruling, reply = parse_choice(Ruling, typed("decision")), typed("reply")
            owners.decide_request(writing, current_actor(), id, ruling, reply, archive.settings)
            return go_to(f"/console/requests/{id}", done="decided")
    with archive.catalog.reading() as tx:
        row = owners.get_request(tx, id)
        url = TypedUrl(row.url, (row.url,))
        held = status_of(tx, url, Audience.STAFF, prefix_served(), Scope(row.scope))
    asked, rulings = owners.staff_view_of(row), owners.rulings_for(row)
    return page("console/request", asked=asked, held=held, rulings=rulings)
