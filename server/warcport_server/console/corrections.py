"""Correcting a record's Dublin Core."""

import flask
from flask import request
from flask.typing import ResponseReturnValue

from warcport_index.edits import corrections
from warcport_index.reads.records import get_record
from warcport_index.records.summaries import corrections_of
from warcport_schemas.callers import Audience
from warcport_schemas.corrections import CORRECTABLE, parse_changes
from warcport_schemas.errors import InvalidInput, NoSuchThing
from warcport_schemas.identifiers import Level
from warcport_schemas.partners import LOCAL
from warcport_server.admission import current_actor
from warcport_server.context import current_archive, current_imprint
from warcport_server.pages.forms import attempt, is_post, is_ticked, typed
from warcport_server.pages.layout import go_to, page

blueprint = flask.Blueprint("corrections", __name__)

_SHOWN = 100


@blueprint.get("/console/records")
def finding() -> ResponseReturnValue:
    found = []
    if "url" in request.args:
        with attempt(), current_archive().catalog.reading() as tx:
            named = corrections.records_named(tx, typed("url"))[:_SHOWN]
            found = [get_record(tx, one.id, Audience.STAFF, current_imprint()) for one in named]
    if len(found) == 1:
        return go_to(f"/console/records/{found[0]['id']}")
    return page("console/records", records=sorted(found, key=lambda r: r["first_capture"] or ""))


@blueprint.route("/console/records/<id>", methods=["GET", "POST"])
def form(id: str) -> ResponseReturnValue:
    catalog = current_archive().catalog
    with catalog.reading() as tx:
        record = get_record(tx, id, Audience.STAFF, current_imprint())
        corrected = corrections_of(tx, id)
    if record["source"] != LOCAL:
        raise NoSuchThing("This is a partner's record, which only that partner can correct.")
    values = {
        name: [" ".join(one["value"].split()) for one in record["metadata"].get(name, ())]
        for name in CORRECTABLE
    }
    # The archive adds these itself: a notice of an edit, and a summary of a collection.
    if record["edited"] or (record["level"] == Level.COLLECTION and record["datestamp"]):
        origin = record["metadata"].get("description", [{}])[-1].get("origin")
        if record["edited"] or origin == "derived":
            values["description"].pop()
    if is_post():
        with attempt(), catalog.writing() as writing:
            changes = parse_changes(_changes())
            wanted = [(one, changes) for one in corrections.records_named(writing, id)]
            corrections.correct(writing, current_actor(), wanted, typed("reason") or None)
            return go_to(f"/console/records/{id}", done="saved")
    return page("console/record", record=record, values=values, corrected=corrected)


def _changes() -> dict[str, list[str] | None]:
    """Only what this curator has changed, so that another's work meanwhile is not undone."""
    changes: dict[str, list[str] | None] = {}
    for name in CORRECTABLE:
        if is_ticked(f"reset-{name}"):
            changes[name] = None
        elif name in request.form and typed(name) != typed(f"was-{name}"):
            changes[name] = typed(name).splitlines()
    if not changes:
        raise InvalidInput("Nothing has been changed.")
    return changes
