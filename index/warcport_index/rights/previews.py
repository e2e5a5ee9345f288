"""What a change of rules would do, and why it may not do what its maker expects."""

from collections import Counter
from itertools import islice
from typing import Any

from warcport_index.catalog.transaction import Reading
from warcport_index.rights.reach import capture_entry, copies_of, listing, rows_in, subject_of
from warcport_index.rights.rules import RuleChange
from warcport_schemas.places import Scope
from warcport_schemas.rules import Access, Rule
from warcport_schemas.times import rfc3339
from warcport_schemas.urls import split_url

_MAX_CHECKED = 10_000


def preview_rules(tx: Reading, change: RuleChange, limit: int) -> dict[str, Any]:
    """The captures whose access would differ now, and the more open copies of their payloads."""
    before, after = tx.policy, tx.policy.changed(change.added, change.removed)
    changed: set[int] = set()
    moves: Counter[tuple[Access, Access]] = Counter()
    tightened: dict[bytes | None, int] = {}
    first: list[dict[str, Any]] = []
    for area in dict.fromkeys(rule.area for rule in change.added + change.removed):
        for row in rows_in(tx, area):
            was, will_be = (one.decide(subject_of(row), tx.now).access for one in (before, after))
            if was is not will_be and row.id not in changed:
                changed.add(row.id)
                moves[was, will_be] += 1
                if len(first) < limit:
                    first.append(capture_entry(row) | {"before": was.value, "after": will_be.value})
                if will_be.strictness > was.strictness:
                    tightened[row.digest] = max(will_be.strictness, tightened.get(row.digest, 0))
    more_open = {
        row.url
        for row in copies_of(tx, tightened, changed)
        if after.decide(subject_of(row), tx.now).access.strictness < tightened[row.digest]
    }
    return {
        "captures": {"total": len(changed), "first": first},
        "moves": [{"before": a.value, "after": b.value, "count": n} for (a, b), n in moves.items()],
        "same_payload": listing(sorted(more_open), limit),
    }


def doubts_about(tx: Reading, rule: Rule) -> list[str]:
    doubts = []
    if rule.access is Access.OPEN and not rule.exception:
        doubts.append(
            "The strictest rule wins, so this one opens nothing. Did you mean an exception "
            "(--exception)?"
        )
    if rule.until is not None and rule.until <= tx.now:
        doubts.append(f"This rule has already ended, at {rfc3339(rule.until)}.")
    if not _may_cover_a_capture(tx, rule):
        doubts.append("Nothing is held yet that this rule covers. It applies to what comes.")
    elif rule.scope is Scope.URL and split_url(rule.url)[2:] == ("/", ""):
        doubts.append(
            "This rule covers the home page only. For the whole site, widen it (--scope host)."
        )
    return doubts


def _may_cover_a_capture(tx: Reading, rule: Rule) -> bool:
    """False only if it is sure to cover none. A large area is not read to its end."""
    rows = enumerate(islice(rows_in(tx, rule.area), _MAX_CHECKED), 1)
    return any(n == _MAX_CHECKED or rule.selects(subject_of(row)) for n, row in rows)
