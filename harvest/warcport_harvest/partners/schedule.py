"""Syncing partners as they come due."""

import logging
import threading
from functools import partial

from warcport_harvest.partners.repository import Repository
from warcport_harvest.partners.sync import sync
from warcport_index.archive import Archive
from warcport_index.logs import log_retry
from warcport_index.partners.registry import list_partners

_log = logging.getLogger(__name__)

_IDLE_S = 1.0
_RETRY_S = 60.0


def sync_on_schedule(archive: Archive, stop: threading.Event) -> None:
    """Each partner has a thread while it is synced, so that a slow one holds up no other."""
    syncing: dict[str, threading.Thread] = {}
    pause_s = 0.0
    while not stop.wait(pause_s):
        try:
            with archive.catalog.reading() as tx:
                partners, now, pause_s = list_partners(tx), tx.now, _IDLE_S
        except Exception as error:
            log_retry(_log, "Looking at the partners", error)
            partners, now, pause_s = [], 0, _RETRY_S
        syncing = {name: thread for name, thread in syncing.items() if thread.is_alive()}
        for one in partners:
            name = one.partner.name
            if one.is_due(now) and name not in syncing:
                syncing[name] = threading.Thread(
                    target=_sync, args=(archive, name, stop), daemon=True
                )
                syncing[name].start()


def _sync(archive: Archive, name: str, stop: threading.Event) -> None:
    try:
        report = sync(
            archive, name, partial(Repository, settings=archive.settings), only_if_due=True
        )
    except Exception as error:
        log_retry(_log, f"The sync of {name}", error)
        stop.wait(_RETRY_S)
        return
    for warning in report.warnings:
        _log.warning("%s: %s", name, warning)
    if report.error:
        _log.error("The sync of %s is not complete: %s", name, report.error)
    else:
        _log.info("Synced %s: %s", name, dict(report.changes))
