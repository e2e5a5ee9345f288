"""What site owners ask for: removal, restriction or an edit."""

from enum import StrEnum
from typing import NamedTuple

from warcport_schemas.errors import InvalidInput
from warcport_schemas.places import Scope
from warcport_schemas.rules import Access, parse_scoped_url
from warcport_schemas.texts import parse_text


class RequestKind(StrEnum):
    REMOVAL = "removal"
    RESTRICTION = "restriction"
    EDIT = "edit"


class RequestState(StrEnum):
    #: For proof, or for a curator.
    WAITING = "waiting"
    #: A restriction is in force, or a curator has taken on an edit.
    GRANTED = "granted"
    #: Hidden, and to be deleted.
    SCHEDULED = "scheduled"
    #: Hidden, and not to be deleted.
    OBJECTED = "objected"
    DELETED = "deleted"
    DECLINED = "declined"


class Ruling(StrEnum):
    APPROVE = "approve"
    DECLINE = "decline"
    OBJECT = "object"


class NewRequest(NamedTuple):
    kind: RequestKind
    scope: Scope
    url: str
    #: For a restriction.
    access: Access | None
    reason: str | None
    name: str | None
    contact: str | None


def parse_request(
    kind: RequestKind,
    url: str,
    scope: Scope = Scope.URL,
    access: Access | None = None,
    reason: str | None = None,
    name: str | None = None,
    contact: str | None = None,
) -> NewRequest:
    if scope is Scope.ALL:
        raise InvalidInput("The scope of a request is url, path, host or domain.")
    if access is Access.OPEN:
        raise InvalidInput("A restriction cannot open anything. Ask for onsite, closed or hidden.")
    if access is not None and kind is not RequestKind.RESTRICTION:
        raise InvalidInput("Only a restriction has an access level.")
    if kind is RequestKind.EDIT and parse_text(reason, "reason") is None:
        raise InvalidInput("The reason, which must say what to change, is empty.")
    return NewRequest(
        kind,
        scope,
        parse_scoped_url(url, scope),
        (access or Access.CLOSED) if kind is RequestKind.RESTRICTION else None,
        parse_text(reason, "reason"),
        parse_text(name, "name"),
        parse_text(contact, "contact"),
    )
