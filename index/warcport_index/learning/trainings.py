"""Trainings that curators have asked the worker for. Only the latest of each model is kept."""

from enum import StrEnum
from typing import NamedTuple

from warcport_index.catalog.tables import trainings
from warcport_index.catalog.transaction import Reading, Writing
from warcport_schemas.learning import ModelKind


class Stage(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FAILED = "failed"


class Training(NamedTuple):
    id: int
    kind: str
    name: str
    actor: str
    stage: str
    error: str | None


def list_trainings(tx: Reading) -> list[Training]:
    """One that has succeeded is not listed: its model is."""
    return [Training(*row) for row in tx.rows(trainings.select().order_by(trainings.c.id))]


def training_of(tx: Reading, kind: ModelKind, name: str) -> Training | None:
    return next((one for one in list_trainings(tx) if (one.kind, one.name) == (kind, name)), None)


def ask_for_training(tx: Writing, actor: str, kind: ModelKind, name: str) -> None:
    """If one is running, another follows it, since the examples may have changed."""
    tx.run(trainings.delete().filter_by(kind=kind.value, name=name))
    tx.run(trainings.insert(), kind=kind.value, name=name, actor=actor, stage=Stage.WAITING.value)


def note_stage(tx: Writing, training: Training, stage: Stage | None, error: str | None) -> None:
    """None is success."""
    if stage is None:
        tx.run(trainings.delete().filter_by(id=training.id))
    else:
        tx.run(trainings.update().filter_by(id=training.id).values(stage=stage.value, error=error))
