"""Running the trainings that wait. They get a process of their own, so as to hold up nothing."""

import logging
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from warcport_harvest.learn.examples import Example
from warcport_harvest.learn.fields.tagging import train_fields
from warcport_harvest.learn.pages import page_of
from warcport_index.archive import Archive, read_settings
from warcport_index.learning.labels import all_labels
from warcport_index.learning.models import save_model
from warcport_index.learning.trainings import Stage, Training, list_trainings, note_stage
from warcport_index.logs import configure_logs, log_retry
from warcport_index.records.documents import load_documents
from warcport_schemas.callers import Audience
from warcport_schemas.errors import ArchiveError, InvalidInput
from warcport_schemas.learning import Learner, ModelKind

_log = logging.getLogger(__name__)

_IDLE_S = 1.0
_RETRY_S = 10.0
_STOPPED = "The training was cut off, by a restart, a fault or lack of memory. Train again."


def _next(archive: Archive) -> Training | None:
    with archive.catalog.reading() as tx:
        return next((one for one in list_trainings(tx) if one.stage != Stage.FAILED), None)


def finish_trainings(archive: Archive) -> None:
    while _next(archive):
        with archive.catalog.lease("training"):
            if (training := _next(archive)) is None:
                return
            # One that has taken its process down would do so again.
            error = _STOPPED if training.stage == Stage.RUNNING else _run(archive, training)
            with archive.catalog.writing() as tx:
                note_stage(tx, training, Stage.FAILED if error else None, error)


def _run(archive: Archive, training: Training) -> str | None:
    with archive.catalog.writing() as tx:
        note_stage(tx, training, Stage.RUNNING, None)
    try:
        if training.kind == ModelKind.FIELDS:
            train_fields(archive, training.actor, training.name)
        else:
            train_on_labels(archive, training.actor, training.name)
    except (InvalidInput, ArchiveError) as error:
        return str(error)
    return None


def train_on_labels(archive: Archive, actor: str, name: str) -> None:
    from warcport_harvest.learn.training import train

    with archive.catalog.reading() as tx:
        labels = all_labels(tx)
        documents = load_documents(tx, labels, audience=Audience.STAFF)
        examples = [Example(page_of(tx, documents[key]), labels[key]) for key in sorted(documents)]
    classifier, facts = train(examples, Learner.LINEAR)
    save_model(archive, actor, ModelKind.CLASSES, name, classifier.as_data(), facts)


def train_until(archive: Archive, stop: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", __name__, str(archive.folder), str(os.getpid())]
    pause_s = 0.0
    while not stop.wait(pause_s):
        try:
            has_failed = _next(archive) and subprocess.run(command, check=False).returncode
            pause_s = _RETRY_S if has_failed else _IDLE_S
        except (ArchiveError, OSError) as error:
            log_retry(_log, "Training", error)
            pause_s = _RETRY_S


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(int(sys.argv[2]),), daemon=True).start()
    os.nice(5)
    configure_logs(read_settings(Path(sys.argv[1])))
    with Archive(Path(sys.argv[1])) as opened:
        finish_trainings(opened)
