"""Changing rules. Each change commits with its event, and with a job for its consequences."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from warcport_index.audit.events import Event, EventSubject, log_all
from warcport_index.catalog.policy import RULE_ROWS, rule_of, rule_row
from warcport_index.catalog.tables import rules
from warcport_index.catalog.transaction import Reading, Writing
from warcport_index.work.new_jobs import add_sweeps
from warcport_schemas.errors import Conflict
from warcport_schemas.rule_terms import edited_rule, terms_of_rule
from warcport_schemas.rules import Rule

_ERASABLE = ("url", "collection", "message", "note", "basis")


class RuleChange(NamedTuple):
    """An edit is in both lists, under one id. A rule that is still to be added has the id 0."""

    added: list[Rule]
    removed: list[Rule]
    #: Rules that were asked for, and are in force already.
    kept: list[Rule]


def get_rule(tx: Reading, rule_id: int) -> Rule:
    return rule_of(tx.row_by_id(rules, rule_id, "rule"))


def list_rules(tx: Reading, after: int = 0, limit: int | None = None) -> list[Rule]:
    return list(map(rule_of, tx.rows(RULE_ROWS.where(rules.c.id > after).limit(limit))))


def adding(tx: Reading, wanted: Iterable[Rule]) -> RuleChange:
    change = RuleChange([], [], [])
    for rule in dict.fromkeys(wanted):
        check_collection(tx, rule)
        same = (one for one in tx.policy.rules_of(rule.area) if replace(one, id=0) == rule)
        if held := next(same, None):
            change.kept.append(held)
        else:
            change.added.append(rule)
    return change


def editing(tx: Reading, rule_id: int, changes: Mapping[str, Any]) -> RuleChange:
    before = get_rule(tx, rule_id)
    check_collection(tx, after := edited_rule(before, changes))
    return RuleChange([], [], [before]) if after == before else RuleChange([after], [before], [])


def removing(tx: Reading, rule_id: int) -> RuleChange:
    return RuleChange([], [get_rule(tx, rule_id)], [])


def check_collection(tx: Reading, rule: Rule) -> None:
    if rule.collection is not None and rule.collection not in tx.policy.collections:
        raise Conflict(
            f"There is no collection named {rule.collection!r}, so this would cover "
            "nothing. See `warcport collection list`, or make it with `warcport collection set`."
        )


def commit_rules(tx: Writing, actor: str, change: RuleChange) -> RuleChange:
    """Returns the change with the ids that its new rules were given."""
    if not (change.added or change.removed):
        return change
    last_id = tx.value(sa.select(sa.func.max(rules.c.id))) or 0
    new = [rule for rule in change.added if not rule.id]
    new = [replace(rule, id=key) for key, rule in enumerate(new, last_id + 1)]
    tx.insert(rules, [rule_row(rule) | {"created_at": tx.now} for rule in new])
    happened = [_event(rule, "added") for rule in new]
    edited = {rule.id: rule for rule in change.added if rule.id}
    for before in change.removed:
        after = edited.get(before.id)
        values = rule_row(after) if after else {"removed_at": tx.now}
        tx.run(rules.update().where(rules.c.id == before.id).values(values))
        happened.append(_event(after, "edited", before) if after else _event(before, "removed"))
    log_all(tx, actor, happened)
    tx.policy_changed()
    add_sweeps(tx, [(rule.area, rule.collection) for rule in change.added + change.removed])
    return change._replace(added=[*new, *edited.values()])


def add_rule(tx: Writing, actor: str, rule: Rule) -> Rule:
    """If the same rule is there already, that one is returned."""
    change = commit_rules(tx, actor, adding(tx, [rule]))
    return (change.added or change.kept)[0]


def _event(rule: Rule, verb: str, before: Rule | None = None) -> Event:
    terms = terms_of_rule(rule)
    details = {name: terms[name] for name in _ERASABLE}
    if before:
        details["before"] = {k: v for k, v in terms_of_rule(before).items() if v != terms[k]}
    facts = {
        name: value for name, value in terms.items() if value and name not in (*_ERASABLE, "id")
    }
    return Event(EventSubject.RULE, rule.id, verb, facts, details)
