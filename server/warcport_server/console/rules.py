"""Rules: the list, the explanation, and changes, each of which is previewed first."""

from typing import Any

import flask
from flask import request
from flask.typing import ResponseReturnValue

from warcport_index.catalog.transaction import Reading
from warcport_index.reads.explanation import explanation_of
from warcport_index.rights import rules
from warcport_index.rights.changes import change_rules
from warcport_schemas.callers import Audience
from warcport_schemas.rule_terms import LISTED, rule_from, terms_of_rule
from warcport_schemas.times import parse_span
from warcport_schemas.urls import parse_typed_url
from warcport_server.admission import current_actor
from warcport_server.api.answers import page_of
from warcport_server.context import current_archive
from warcport_server.pages.forms import attempt, is_post, kept, typed
from warcport_server.pages.layout import go_to, page

blueprint = flask.Blueprint("rules", __name__)

_A_PAGE = 50
_TEXTS = (
    *("url", "scope", "access", "collection", "type", "captured_from", "captured_to"),
    *("until", "embargo", "message", "note", "basis"),
)


@blueprint.get("/console/rules")
def listing() -> ResponseReturnValue:
    def read(tx: Reading, after: int, most: int) -> list[dict[str, Any]]:
        return list(map(terms_of_rule, rules.list_rules(tx, after, most)))

    explanation = None
    if "url" in request.args:
        with attempt(), current_archive().catalog.reading() as tx:
            at = parse_span(typed("at")) if typed("at") else None
            explanation = explanation_of(tx, parse_typed_url(typed("url")), Audience.STAFF, at)
    listed = page_of("rules", _A_PAGE, request.args.get("cursor"), read)
    return page("console/rules", explanation=explanation, **listed)


@blueprint.route("/console/rules/new", methods=["GET", "POST"])
@blueprint.route("/console/rules/<int:id>", methods=["GET", "POST"])
def form(id: int | None = None) -> ResponseReturnValue:
    catalog, change = current_archive().catalog, None
    with catalog.reading() as tx:
        rule = {} if id is None else terms_of_rule(rules.get_rule(tx, id))
        collections = sorted(tx.policy.collections)

    def plan(tx: Reading) -> rules.RuleChange:
        if id is not None and kept("action") == "end":
            return rules.removing(tx, id)
        terms: dict[str, Any] = {name: typed(name) or None for name in _TEXTS}
        terms |= {name: typed("force") == name for name in ("exception", "binding")}
        return rules.adding(tx, [rule_from(terms)]) if id is None else rules.editing(tx, id, terms)

    if is_post():
        with attempt():
            is_confirmed = "confirmed" in request.form
            change = change_rules(
                catalog, current_actor(), plan, dry_run=not is_confirmed, limit=LISTED
            )
            if is_confirmed:
                return go_to("/console/rules", done="rule")
    return page("console/rule", rule=rule, change=change, collections=collections)
