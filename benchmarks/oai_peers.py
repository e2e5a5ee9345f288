"""Two OAI-PMH packages as WSGI applications that serve records from memory.

They run in the peers' own environment, on the records that `PEER_RECORDS` names.
"""

import json
import os
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qsl

import oai_repo
from lxml import etree
from oaipmh import common, metadata, server

RECORDS = json.loads(Path(os.environ["PEER_RECORDS"]).read_text())
PAGE_SIZE = int(os.environ["PEER_PAGE_SIZE"])
OAI_DC = "http://www.openarchives.org/OAI/2.0/oai_dc/"
DC = "http://purl.org/dc/elements/1.1/"
URL, EMAIL, GRANULARITY = "http://peer.example/oai", "admin@peer.example", "YYYY-MM-DDThh:mm:ssZ"


class ForOaipmh:
    def __init__(self):
        self.records = [self._record(*fields) for fields in RECORDS]

    def _record(self, identifier, datestamp, sets, values, is_deleted):
        stamp = datetime.fromisoformat(datestamp).replace(tzinfo=None)
        header = common.Header(None, identifier, stamp, sets, is_deleted)
        return header, values and common.Metadata(None, values), None

    def identify(self):
        earliest = self.records[0][0].datestamp()
        terms = earliest, "persistent", GRANULARITY, ["identity"]
        return common.Identify("Peer", URL, "2.0", [EMAIL], *terms, toolkit_description=False)

    def listRecords(self, cursor=0, batch_size=10, **_selection):
        return self.records[cursor : cursor + batch_size]


class ForOaiRepo(oai_repo.DataInterface):
    """It has each record's XML ready as bytes: to parse those is its fastest way to an element."""

    limit = PAGE_SIZE

    def __init__(self):
        self.identifiers = [identifier for identifier, *_ in RECORDS]
        self.headers = {fields[0]: oai_repo.RecordHeader(*fields[:3]) for fields in RECORDS}
        self.xml = {identifier: self._xml(values) for identifier, _, _, values, _ in RECORDS}

    def _xml(self, values):
        root = etree.Element(f"{{{OAI_DC}}}dc", nsmap={"oai_dc": OAI_DC, "dc": DC})
        for name, texts in values.items():
            for text in texts:
                etree.SubElement(root, f"{{{DC}}}{name}").text = text
        return etree.tostring(root)

    def get_identify(self):
        return oai_repo.Identify("Peer", URL, [EMAIL], RECORDS[0][1], "persistent", GRANULARITY)

    def get_metadata_formats(self, identifier=None):
        return [oai_repo.MetadataFormat("oai_dc", f"{OAI_DC[:-1]}.xsd", OAI_DC)]

    def list_identifiers(self, _prefix, _start, _until, _set, cursor):
        return self.identifiers[cursor : cursor + self.limit], len(self.identifiers), None

    def get_record_header(self, identifier):
        return self.headers[identifier]

    def get_record_metadata(self, identifier, _prefix):
        return etree.fromstring(self.xml[identifier])

    def get_record_abouts(self, _identifier):
        return []


def _application(answer):
    def application(environ, start_response):
        body = answer(dict(parse_qsl(environ["QUERY_STRING"])))
        start_response("200 OK", [("Content-Type", "text/xml"), ("Content-Length", str(len(body)))])
        return [body]

    return application


def oaipmh():
    registry = metadata.MetadataRegistry()
    registry.registerWriter("oai_dc", server.oai_dc_writer)
    provider = server.BatchingServer(ForOaipmh(), registry, resumption_batch_size=PAGE_SIZE)
    return _application(provider.handleRequest)


def oairepo():
    repository = oai_repo.OAIRepository(ForOaiRepo())
    return _application(lambda arguments: bytes(repository.process(arguments)))
