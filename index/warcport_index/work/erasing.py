"""The slow side of deletion: removals that have come due, and rewriting files."""

import logging
import threading
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from warcport_index.archive import SET_ASIDE, Archive
from warcport_index.audit.events import WORKER, Event, EventSubject, log
from warcport_index.catalog.sqlite import FILE as SQLITE_FILE
from warcport_index.catalog.tables import requests
from warcport_index.catalog.transaction import Reading, Row, Writing
from warcport_index.logs import log_retry
from warcport_index.removal.debts import Debt, is_owed, scrub_catalog
from warcport_index.removal.deletion import delete
from warcport_index.removal.plan import parse_selection
from warcport_index.removal.purge import purge_store, purge_warcs, warcs_to_rewrite
from warcport_index.rights.requests import PUBLIC_MESSAGE, get_request, update_request
from warcport_index.work.worker import finish_work, work_until
from warcport_schemas.errors import ArchiveError
from warcport_schemas.owner_requests import RequestState

_log = logging.getLogger(__name__)

_IDLE_S = 1.0
_RETRY_S = 60.0
_DUE = (
    requests.select()
    .where(requests.c.delete_at <= sa.bindparam("now"))
    .order_by(requests.c.delete_at)
)


class _CalledOff(Exception):
    pass


def has_erasing(tx: Reading) -> bool:
    return any(is_owed(tx, debt) for debt in Debt) or tx.row(_DUE, now=tx.now) is not None


def finish_erasing(archive: Archive) -> None:
    """Return once no file holds what has been deleted. What can be done is, before any error."""
    try:
        _erase(archive)
    finally:
        finish_work(archive, expunging=True)


def left_behind(archive: Archive) -> list[Path]:
    """What a move to servers, or a restore, has left in the folder. No deletion reaches it."""
    unused = {SQLITE_FILE: archive.catalog.is_shared, "search": archive.settings.search_url}
    unused[SET_ASIDE] = True
    paths = (archive.folder / name for name, is_unused in unused.items() if is_unused)
    return [path for path in paths if path.exists()]


def erase_returned(archive: Archive, warc_ids: Collection[int]) -> None:
    """Of what has been deleted, erase what these WARCs have brought back."""
    waiting = set(warcs_to_rewrite(archive))
    if waiting.issubset(warc_ids):
        purge_store(archive)
    else:  # The others are some deletion's own work, which can take hours.
        purge_warcs(archive, waiting.intersection(warc_ids))
    scrub_catalog(archive.catalog)


def work_and_erase_until(archive: Archive, stop: threading.Event) -> None:
    """Erasing has a thread of its own, since one large file would hold up all other work."""
    eraser = threading.Thread(target=_erase_until, args=(archive, stop), daemon=True)
    eraser.start()
    work_until(archive, stop)
    eraser.join()


def _erase_until(archive: Archive, stop: threading.Event) -> None:
    pause_s = 0.0
    while not stop.wait(pause_s):
        try:
            with archive.catalog.reading() as tx:
                is_needed, pause_s = has_erasing(tx), _IDLE_S
            if is_needed:
                _erase(archive, stop)
        except InterruptedError:
            return
        except Exception as error:
            log_retry(_log, "Erasing", error)
            pause_s = _RETRY_S


def _erase(archive: Archive, stop: threading.Event | None = None) -> None:
    with archive.catalog.reading() as tx:
        due = tx.rows(_DUE, now=tx.now)
    steps = [
        *(partial(_carry_out, archive, request) for request in due),
        partial(purge_store, archive, stop),
        partial(scrub_catalog, archive.catalog),
    ]
    failures = []
    for step in steps:
        try:
            step()
        except ArchiveError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _carry_out(archive: Archive, request: Row) -> None:
    def close(tx: Writing, deletion_id: int | None) -> None:
        if get_request(tx, request.id) != request:  # A curator, or another worker, came first.
            raise _CalledOff
        done = {"state": RequestState.DELETED, "delete_at": None, "deletion_id": deletion_id}
        update_request(tx, request, **done)
        facts, details = {"deletion": deletion_id}, {"url": request.url}
        log(tx, WORKER, Event(EventSubject.REQUEST, request.id, "carried_out", facts, details))

    selection = parse_selection(request.url, request.scope)
    selection = selection._replace(only_own_host=not request.is_approved)
    with suppress(_CalledOff):
        delete(archive, WORKER, selection, f"Request {request.id}.", PUBLIC_MESSAGE, within=close)
