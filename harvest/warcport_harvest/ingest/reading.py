"""The work of a reader process: a range of a WARC becomes a batch for the catalog."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import SelectolaxError

from warcport_harvest.describe.extract import Unreadable, extract, has_text
from warcport_harvest.describe.sniff import sniff_media_type
from warcport_harvest.ingest.tasks import Described, DescribeTask, RangeTask
from warcport_index.contents import pack
from warcport_index.intake.batch import NO_TEXT, Batch, Claims, Companion, NewCapture
from warcport_index.warc.captures import EMPTY_DIGESTS, CaptureRecord, Scan
from warcport_index.warc.defects import Defect
from warcport_index.warc.volume import Problem, Volume
from warcport_schemas.description import Extract
from warcport_schemas.errors import InvalidInput
from warcport_schemas.identifiers import document_id, fingerprint
from warcport_schemas.places import index_key, place_of
from warcport_schemas.surt import surt_of
from warcport_schemas.times import instant_of
from warcport_schemas.urls import join_url, normalise_url, split_url

_GROUP_RECORDS = 64
_GROUP_BYTES = 2 * 2**20
#: Three times what DNS allows, and the most that PostgreSQL can index as a set.
_MAX_HOST_CHARS = 800


@dataclass
class Reader:
    max_payload_bytes: int
    #: Brackets the parsing of the record at an offset, given its media type and size.
    guard: Callable[[int, str, int], AbstractContextManager[None]]
    #: Offsets whose parsing has done so before, with the reason to give.
    hopeless: Mapping[int, str]

    def read_range(self, task: RangeTask) -> Batch:
        scan = Scan(
            task.volume,
            task.start,
            task.stop,
            at_record=task.at_record,
            max_payload_bytes=self.max_payload_bytes,
        )
        captures: list[NewCapture] = []
        problems: list[Problem] = []
        for group in _groups(scan):
            # One step at a time for the group, since a parse evicts all else from the CPU's cache.
            checked = [_with_exact_url(found) for found in group]
            records = [found for found in checked if not isinstance(found, Problem)]
            descriptions = [self._describe_own(record, url) for record, url in records]
            captures += [
                _new_capture(record, url, task.collection, described)
                for (record, url), described in zip(records, descriptions, strict=True)
            ]
            in_turn = iter(descriptions)
            for found in checked:
                if isinstance(found, Problem):
                    problems.append(found)
                elif described := next(in_turn):
                    problems += described.problems
        at_hand = {capture.url for capture in captures}
        companions = [
            Companion(offset, index, index_key(place_of(url)), made_at)
            for offset, index, url, made_at in scan.companions
            if url not in at_hand
        ]
        return Batch(scan.first, scan.end, captures, problems, companions)

    def describe_again(self, task: DescribeTask) -> Described | None:
        """Read a payload under a revisit's headers. None if it is no longer where it was."""
        limit = self.max_payload_bytes
        for found in Scan(
            task.volume, task.offset, task.offset + 1, at_record=True, max_payload_bytes=limit
        ):
            if isinstance(found, CaptureRecord) and found.digest == task.digest:
                return self._describe(found, task.url, task.content_type, is_wanted=True)
        return None

    def extract(self, offset: int, payload: bytes, media_type: str, **headers: Any) -> Extract:
        """Under guard. Whatever a parser makes of one payload raises only Unreadable."""
        if offset in self.hopeless:
            raise Unreadable(self.hopeless[offset])
        try:
            with self.guard(offset, media_type, len(payload)):
                return extract(payload, media_type, **headers)
        except Unreadable:
            raise
        except (MemoryError, SelectolaxError):  # An HTML parser knows no other failure.
            raise Unreadable("parsing it takes too much memory") from None
        except Exception as error:
            raise Unreadable(f"its parser failed with {error!r}") from None

    def _describe_own(self, record: CaptureRecord, url: str) -> Described | None:
        """Read a payload under its own headers. None for a revisit."""
        if record.digest is None:
            return None
        return self._describe(record, url, _header(record, "content-type"), record.status == 200)

    def _describe(
        self, record: CaptureRecord, url: str, content_type: str | None, is_wanted: bool
    ) -> Described:
        media_type = sniff_media_type(content_type, record.head, url)
        if not (is_wanted and has_text(media_type)):
            return Described(media_type, None, [])
        if record.size > self.max_payload_bytes:
            reason = f"it decodes to {record.size:,} bytes, which is more than max_payload_bytes"
        elif record.payload is None or record.digest is None:
            reason = "its content coding cannot be undone"
        else:
            try:
                extracted = self.extract(
                    record.offset,
                    record.payload,
                    media_type,
                    content_type=content_type,
                    content_language=_header(record, "content-language"),
                    is_partial=record.is_partial,
                )
                return Described(media_type, pack(extracted, record.digest, media_type), [])
            except Unreadable as error:
                reason = str(error).rstrip(".")
        message = f"{url} is kept without its text: {reason}."
        return Described(media_type, None, [Problem(record.offset, NO_TEXT, message, False)])


def _groups(scan: Scan) -> Iterator[list[CaptureRecord | Problem]]:
    """What a scan finds, in runs that are short enough to hold with their payloads."""
    group, held_bytes = [], 0
    for found in scan:
        group.append(found)
        if isinstance(found, CaptureRecord):
            held_bytes += len(found.payload or b"")
        if len(group) == _GROUP_RECORDS or held_bytes >= _GROUP_BYTES:
            yield group
            group, held_bytes = [], 0
    yield group


def _with_exact_url(found: CaptureRecord | Problem) -> tuple[CaptureRecord, str] | Problem:
    if isinstance(found, Problem):
        return found
    with suppress(InvalidInput):
        url = normalise_url(found.url)
        if len(url) <= _MAX_HOST_CHARS or len(split_url(url).host) <= _MAX_HOST_CHARS:
            return found, url
    return Defect.INVALID_URL.at(found.offset, ascii(found.url[:200]))


def _identity_of(record: CaptureRecord, url: str) -> bytes:
    # The status tells apart a redirect and a page that share a second and an empty payload.
    outcome = f"{record.status} {record.digest.hex()}" if record.digest else "revisit"
    return fingerprint(url, str(instant_of(record.date)), str(record.date.microsecond), outcome)


def captures_in(volume: Volume) -> Iterator[tuple[CaptureRecord, bytes]]:
    """Each that an ingest would take, with its identity, and without its payload."""
    scan = Scan(volume, 0, volume.size, at_record=True, max_payload_bytes=0)
    for found in map(_with_exact_url, scan):
        if not isinstance(found, Problem):
            yield found[0], _identity_of(*found)


def _new_capture(
    record: CaptureRecord, url: str, collection: str, described: Described | None
) -> NewCapture:
    captured_at = instant_of(record.date)
    payload = record.digest.hex() if record.digest else ""
    identity = _identity_of(record, url)
    record_id = _record_name(record.record_id)
    columns: dict[str, object] = {
        "identity": identity,
        "collection": collection,
        "url": url,
        "surt": index_key(surt_of(url)),
        "place": index_key(place_of(url)),
        "captured_at": captured_at,
        "record_type": record.record_type,
        "warc_digest": next(iter(record.aliases), None),
        "byte_offset": record.offset,
        "length": record.length,
        "member_index": record.index,
        "cookie_chars": len(record.headers.get("set-cookie", "")) or None,
    }
    names: tuple[str, ...] = (record_id,) if record_id else ()
    if described is None:
        columns |= dict.fromkeys(_PAYLOAD_COLUMNS)
        claims = _claims(record, url)
        return NewCapture(columns, record.offset, identity, url, captured_at, names, None, claims)
    media_type, content, _ = described
    values = (
        record.status,
        _header(record, "content-type"),
        media_type,
        _location(record, url),
        record.digest,
        record.size,
        content and content.id,
        document_id(collection, url, record.status, media_type, record.digest),
    )
    columns |= zip(_PAYLOAD_COLUMNS, values, strict=True)
    names += (*record.aliases, f"sha256:{payload}")
    return NewCapture(columns, record.offset, identity, url, captured_at, names, content, None)


_PAYLOAD_COLUMNS = (
    *("status", "content_type", "media_type", "location"),
    *("digest", "size", "content_id", "record_id"),
)


def _claims(record: CaptureRecord, url: str) -> Claims:
    digest = next(iter(record.aliases), None)
    # "Not modified" has no body, and some crawlers record the digest of that nothing.
    if record.not_modified and digest in EMPTY_DIGESTS:
        digest = None
    refers_to_url = None
    with suppress(InvalidInput):
        refers_to_url = normalise_url(record.refers_to_url or "")
    return Claims(
        status=None if record.status == 304 else record.status,
        content_type=_header(record, "content-type"),
        location=_location(record, url),
        record_id=_record_name(record.record_id),
        digest=digest,
        refers_to_id=_record_name(record.refers_to_id),
        refers_to_url=refers_to_url,
        refers_to_time=instant_of(record.refers_to_date) if record.refers_to_date else None,
    )


def _record_name(record_id: str | None) -> str | None:
    return f"id:{record_id.strip('<> ').lower()}" if record_id else None


def _header(record: CaptureRecord, name: str) -> str | None:
    value = record.headers.get(name, "")
    return (value if value.isprintable() else "".join(filter(str.isprintable, value))) or None


def _location(record: CaptureRecord, url: str) -> str | None:
    is_redirect = record.status in (301, 302, 303, 307, 308) and "location" in record.headers
    return join_url(url, record.headers["location"]) if is_redirect else None
