"""Redaction. It shows the source that would change, and then asks to be confirmed."""

from typing import Any

import flask
from flask import request
from flask.typing import ResponseReturnValue

from warcport_harvest.redaction import replace_payload, source_to_redact
from warcport_index.edits import redactions
from warcport_schemas.errors import InvalidInput
from warcport_server.admission import current_actor
from warcport_server.api.answers import page_of
from warcport_server.context import current_archive
from warcport_server.pages.forms import attempt, check_sure, given, is_post, is_ticked, kept, typed
from warcport_server.pages.layout import go_to, page

blueprint = flask.Blueprint("redactions", __name__)

_A_PAGE = 50


@blueprint.route("/console/redactions", methods=["GET", "POST"])
def redact() -> ResponseReturnValue:
    archive, source = current_archive(), None
    with attempt():
        if is_post() and "undo" in request.form:
            check_sure()
            with archive.catalog.writing() as tx:
                redactions.undo_edit(tx, current_actor(), request.form.get("undo", 0, int))
            return go_to("/console/redactions", done="undone")
        if "url" in request.values:
            source = source_to_redact(archive, typed("url"), typed("capture") or None)
        if is_post() and source:
            check_sure()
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
