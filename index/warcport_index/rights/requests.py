"""Site owners' requests, from being made to being carried out."""

import secrets
from contextlib import suppress
from typing import Any, NamedTuple

from warcport_index.audit.events import REQUESTER, Event, EventSubject, log
from warcport_index.catalog.tables import requests
from warcport_index.catalog.transaction import Reading, Row, Writing
from warcport_index.rights.refusals import add_refusal, remove_refusal
from warcport_index.rights.rules import add_rule, commit_rules, removing
from warcport_index.tokens import digest_of_secret
from warcport_schemas.errors import Conflict, NoSuchThing
from warcport_schemas.owner_requests import NewRequest, RequestKind, RequestState, Ruling
from warcport_schemas.places import Scope
from warcport_schemas.rules import Access, Rule
from warcport_schemas.settings import Settings
from warcport_schemas.texts import parse_text
from warcport_schemas.times import rfc3339
from warcport_schemas.urls import robots_url_of, split_url

#: A requester's own words are never published.
PUBLIC_MESSAGE = "At the request of the site's owner."

_OPEN_TO = {
    Ruling.APPROVE: (RequestState.WAITING, RequestState.SCHEDULED, RequestState.OBJECTED),
    Ruling.OBJECT: (RequestState.SCHEDULED,),
    Ruling.DECLINE: tuple(set(RequestState) - {RequestState.DELETED, RequestState.DECLINED}),
}
_VERBS = {Ruling.APPROVE: "approved", Ruling.OBJECT: "objected", Ruling.DECLINE: "declined"}


class Proof(NamedTuple):
    """What a site's robots.txt showed."""

    holds: bool
    finding: str
    is_from_default_port: bool = True


def file_request(tx: Writing, new: NewRequest) -> tuple[Row, str]:
    """Returns it with the secret of its link, which cannot be had again."""
    secret = secrets.token_hex(20)
    values = new._asdict() | {
        "secret_digest": digest_of_secret(secret),
        "proof_token": f"warcport-proof-{secrets.token_hex(16)}",
        "state": RequestState.WAITING,
        "created_at": tx.now,
        "is_approved": False,
    }
    (row,) = tx.rows(requests.insert().returning(*requests.c), **values)
    details = new._asdict()
    facts = {name: details.pop(name) for name in ("kind", "scope", "access")}
    log(tx, REQUESTER, Event(EventSubject.REQUEST, row.id, "made", facts, details))
    return row, secret


def request_behind(tx: Reading, secret: str) -> Row:
    row = tx.row(requests.select().where(requests.c.secret_digest == digest_of_secret(secret)))
    if row is None:
        raise NoSuchThing("There is no such request. Check that the link is whole.")
    return row


def get_request(tx: Reading, request_id: int) -> Row:
    return tx.row_by_id(requests, request_id, "request")


def list_requests(
    tx: Reading, state: RequestState | None = None, after: int = 0, limit: int | None = None
) -> list[Row]:
    query = requests.select().where(requests.c.id > after).order_by(requests.c.id).limit(limit)
    return list(tx.rows(query if state is None else query.where(requests.c.state == state)))


def awaits_proof(row: Row) -> bool:
    """A token proves one request, once."""
    return bool(row.state == RequestState.WAITING and row.verified_at is None)


def instructions_for(row: Row, crawler_name: str, link: str) -> dict[str, str] | None:
    """What the owner is to put where. None once the token is spent."""
    if not awaits_proof(row):
        return None
    _, _, path, query = split_url(row.url)
    patterns = {Scope.URL: f"{path}?{query}$" if query else f"{path}$", Scope.PATH: path}
    exclusion = f"User-agent: {crawler_name}\nDisallow: {patterns.get(row.scope, '/')}\n"
    return {
        "token": row.proof_token,
        "robots_txt": robots_url_of(row.url),
        "lines": f"# {row.proof_token}\n{exclusion}",
        "verify": f"{link}/verify",
    }


def note_proof(tx: Writing, request_id: int, proof: Proof, settings: Settings) -> Row:
    row = get_request(tx, request_id)
    if not awaits_proof(row):
        return row
    if not proof.holds:
        return update_request(tx, row, finding=proof.finding)
    facts = {"default_port": proof.is_from_default_port}
    log(tx, REQUESTER, Event(EventSubject.REQUEST, row.id, "verified", facts, {"url": row.url}))
    if why := _why_a_curator_decides(row, proof, settings):
        return update_request(tx, row, verified_at=tx.now, finding=f"{proof.finding} {why}")
    granted = _grant(tx, REQUESTER, row, settings)
    return update_request(tx, row, verified_at=tx.now, finding=proof.finding, **granted)


def _why_a_curator_decides(row: Row, proof: Proof, settings: Settings) -> str | None:
    if row.kind == RequestKind.EDIT:
        return "A curator decides on every edit."
    if row.scope == Scope.DOMAIN:
        return "It proves this host only, so a curator decides on the whole domain."
    if not (proof.is_from_default_port or settings.proof_from_any_port):
        return "It is not on the default port, so a curator decides."
    return None


def rulings_for(row: Row) -> list[Ruling]:
    return [ruling for ruling, states in _OPEN_TO.items() if row.state in states]


def decide_request(
    tx: Writing, actor: str, request_id: int, ruling: Ruling, reply: str | None, settings: Settings
) -> Row:
    """`reply` is shown to the requester."""
    row, reply = get_request(tx, request_id), parse_text(reply, "reply")
    if row.state not in _OPEN_TO[ruling]:
        raise Conflict(
            f"Request {row.id} is {row.state}. To {ruling}, it must be one of: "
            f"{', '.join(sorted(_OPEN_TO[ruling]))}."
        )
    details = {"url": row.url, "reply": reply}
    log(tx, actor, Event(EventSubject.REQUEST, row.id, _VERBS[ruling], details=details))
    if ruling is Ruling.APPROVE:
        changes = _grant(tx, actor, row, settings) | {"is_approved": True}
    elif ruling is Ruling.OBJECT:
        changes = {"state": RequestState.OBJECTED, "delete_at": None}
    else:
        _take_back(tx, actor, row)
        changes = {"state": RequestState.DECLINED, "delete_at": None}
    return update_request(tx, row, reply=reply, **changes)


def _grant(tx: Writing, actor: str, row: Row, settings: Settings) -> dict[str, Any]:
    """Its rule is no exception, so it cannot loosen another."""
    if row.kind == RequestKind.EDIT:
        return {"state": RequestState.GRANTED}
    scope, note = Scope(row.scope), f"Request {row.id}."
    access = Access(row.access or Access.HIDDEN)
    rule = Rule(
        access=access, scope=scope, url=row.url, binding=True, message=PUBLIC_MESSAGE, note=note
    )
    granted: dict[str, Any] = {"rule_id": add_rule(tx, actor, rule).id}
    if row.kind == RequestKind.RESTRICTION:
        return granted | {"state": RequestState.GRANTED}
    return granted | {
        "state": RequestState.SCHEDULED,
        "refusal_id": add_refusal(tx, actor, row.url, scope, PUBLIC_MESSAGE, note).id,
        "delete_at": row.delete_at or settings.removal_grace.after(tx.now),
    }


def _take_back(tx: Writing, actor: str, row: Row) -> None:
    """A curator may have removed either already."""
    with suppress(NoSuchThing):
        commit_rules(tx, actor, removing(tx, row.rule_id or 0))
    with suppress(NoSuchThing):
        remove_refusal(tx, actor, row.refusal_id or 0)


def update_request(tx: Writing, row: Row, **changes: Any) -> Row:
    updating = requests.update().where(requests.c.id == row.id).values(changes)
    return tx.rows(updating.returning(*requests.c))[0]


def progress_of(row: Row) -> dict[str, Any]:
    """For the requester. It tells nothing of what is held, and no contact details."""
    shown = ("id", "kind", "url", "scope", "access", "state", "finding", "reply")
    return {name: getattr(row, name) for name in shown} | {
        "created": rfc3339(row.created_at),
        "verified": row.verified_at and rfc3339(row.verified_at),
        "delete_at": row.delete_at and rfc3339(row.delete_at),
    }


def staff_view_of(row: Row) -> dict[str, Any]:
    private = ("reason", "name", "contact", "rule_id", "refusal_id", "deletion_id")
    return progress_of(row) | {name: getattr(row, name) for name in private}
