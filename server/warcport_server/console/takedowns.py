"""Deletion and redaction. Each shows what it would reach, and then asks to be confirmed."""

from typing import Any

import flask
from flask import request
from flask.typing import ResponseReturnValue

from warcport_harvest.redaction import replace_payload, source_to_redact
from warcport_index.edits import redactions
from warcport_index.removal import deletion
from warcport_index.removal.plan import parse_selection, preview_deletion
from warcport_schemas.errors import InvalidInput, NoSuchThing
from warcport_schemas.rule_terms import LISTED
from warcport_schemas.texts import required_text
from warcport_server.admission import current_actor
from warcport_server.api.answers import page_of
from warcport_server.context import current_archive
from warcport_server.pages.forms import attempt, given, is_post, is_ticked, kept, typed
from warcport_server.pages.layout import go_to, page

blueprint = flask.Blueprint("takedowns", __name__)

_A_PAGE = 50


def _check_sure() -> None:
    if "sure" not in request.form:
        raise InvalidInput("Tick the box to confirm. Nothing has been done yet.")


@blueprint.route("/console/deletions", methods=["GET", "POST"])
def delete() -> ResponseReturnValue:
    archive, plan = current_archive(), None
    if is_post():
        with attempt():
            narrowing = given("collection", "type", "captured_from", "captured_to")
            selection = parse_selection(
                typed("url"), typed("scope"), is_ticked("every_copy"), **narrowing
            )
            texts = required_text(typed("reason"), "reason"), typed("message") or None
            with archive.catalog.reading() as tx:
                plan = preview_deletion(tx, selection, LISTED)
            if confirmation := typed("confirmation"):
                _check_sure()
                made = deletion.delete(
                    archive, current_actor(), selection, *texts, confirmation=confirmation
                )
                if made is None:
                    raise NoSuchThing("Nothing is held that this deletion covers.")
                return go_to(f"/console/deletions/{made}")
    with archive.catalog.reading() as tx:
        return page("console/delete", plan=plan, collections=sorted(tx.policy.collections))


@blueprint.get("/console/deletions/<int:id>")
def deleted(id: int) -> ResponseReturnValue:
    with current_archive().catalog.reading() as tx:
        return page("console/deleted", deletion=deletion.get_deletion(tx, id))


@blueprint.route("/console/redactions", methods=["GET", "POST"])
def redact() -> ResponseReturnValue:
    archive, source = current_archive(), None
    with attempt():
        if is_post() and "undo" in request.form:
            _check_sure()
            with archive.catalog.writing() as tx:
                redactions.undo_edit(tx, current_actor(), request.form.get("undo", 0, int))
            return go_to("/console/redactions", done="undone")
        if "url" in request.values:
            source = source_to_redact(archive, typed("url"), typed("capture") or None)
        if is_post() and source:
            _check_sure()
            options: dict[str, Any] = given("capture", "message") | {
                "delete_original": is_ticked("delete_original")
            }
            replace_payload(
                archive,
                current_actor(),
                typed("url"),
                _redacted(source),
                typed("reason"),
                **options,
            )
            return go_to("/console/redactions", done="redacted")
    listed = page_of("edits", _A_PAGE, request.args.get("cursor"), redactions.list_edits)
    return page("console/redact", source=source, **listed)


def _redacted(source: dict[str, Any]) -> bytes:
    if (file := request.files.get("file")) and file.filename:
        return bytes(file.read())
    text = kept("text").replace("\r\n", "\n")
    if text.strip() in ("", (source["text"] or "").strip()):
        raise InvalidInput("Nothing has been changed. Edit the text, or choose a redacted file.")
    return text.encode("utf-8-sig")  # The mark outranks the encoding that the page declares.
