"""What users stored with any release opens, whole."""

import json
import tarfile

import pytest

from tests.support.archives import LocalArchive
from tests.support.formats import FOLDER, NOW, answers_of
from warcport_index.catalog.format import FORMAT


def as_far_as(found, expected):
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(found.get(name), value) for name, value in expected.items()}
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return list(map(as_far_as, found, expected))
    return found


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_an_archive_of_each_format_opens_whole(tmp_path, number):
    with tarfile.open(FOLDER / f"{number}.tar.xz") as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        packed.extractall(tmp_path)
    stored = json.loads((FOLDER / f"{number}.json").read_text())
    archive = LocalArchive(tmp_path / "archive")
    with archive.archive:
        archive.now = NOW
        archive.work()
        answers = answers_of(archive, stored["token"])
        assert as_far_as(answers, stored["answers"]) == stored["answers"]
        assert answers["records"].keys() == stored["answers"]["records"].keys()
        assert archive.verify(repairs=False).faults == []
        archive.curator = archive.client_at("198.51.100.1", stored["token"])
        archive.delete("rivertrust.example/otters")
        assert archive.verify(repairs=False).faults == []
