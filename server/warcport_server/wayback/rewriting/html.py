"""A page, with its links rewritten and our script and banner put in.

Only the tags that change are written again, so a browser builds the same tree as it first did.
"""

import re
from collections.abc import Callable, Iterator
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from lxml import etree, html
from turbohtml import Token, TokenType, tokenize

from warcport_harvest.links.spelling import resolve_link
from warcport_harvest.links.syntax import split_refresh
from warcport_server.wayback.addresses import Mode
from warcport_server.wayback.rewriting.attributes import Setting, rewrite_attributes
from warcport_server.wayback.rewriting.css import rewrite_css
from warcport_server.wayback.rewriting.relinking import Change, Relinker, changed, line_starts
from warcport_server.wayback.rewriting.scripts import rewrite_import_map, rewrite_script

_LINE_BREAK = re.compile(r"\r\n?")
_SCRIPT_TYPE = re.compile(r"|module|(?:text|application)/(?:x-)?(?:java|ecma|j)script.*")
_XML_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_WITH_TEXT = ("script", "style", "noscript", "noframes", "title")
_IN_HEAD = ("html", "head", "meta", "link", "base", "basefont", "bgsound", "template", *_WITH_TEXT)
_MAX_NESTING = 4
_BANNER_FRAME_PIXELS = 64


class Additions(NamedTuple):
    #: The element that holds our script, for a page's base URL.
    script: Callable[[Relinker], str] | None
    #: The banner, given where the page forwards to if it does.
    banner: Callable[[str | None], str] | None = None
    #: The scheme and host that the page is served from.
    origin: str = ""


class _Piece(NamedTuple):
    """A token, and where it lies."""

    token: Token
    start: int
    end: int
    #: The name of a start tag.
    opens: str | None


def rewrite_html(
    page: str, relink: Relinker, setting: Setting, additions: Additions, depth: int = 0
) -> str:
    page = _LINE_BREAK.sub("\n", page)
    pieces = _pieces_of(page)
    own_address, relink = relink, relink._replace(base=_base_of(pieces, relink))
    changes: list[Change] = []
    if additions.script:
        at = _start_of_head(pieces, len(page))
        changes.append((at, at, additions.script(relink)))
    if additions.banner:
        changes += _banner(pieces, len(page), relink, setting, additions, additions.banner)

    def within(markup: str, script: Callable[[Relinker], str] | None = None) -> str:
        if depth == _MAX_NESTING:
            return ""
        inner = setting._replace(link_mode=Mode.FRAME) if script else setting
        return rewrite_html(markup, relink, inner, Additions(script), depth + 1)

    for index, (token, start, end, tag) in enumerate(pieces):
        if tag is None:
            continue
        if given := dict(token.attrs or ()):
            new = rewrite_attributes(tag, given, own_address if tag == "base" else relink, setting)
            if new and "srcdoc" in new:
                new["srcdoc"] = within(new["srcdoc"], additions.script)
            if new != given:
                changes.append((start, end, _tag(tag, new, token.self_closing)))
        if tag in _WITH_TEXT and (last := _end_of_text(pieces, index)) > end:
            text = page[end:last]
            changes.append((end, last, _content(tag, given, text, relink, within)))
    return changed(page, changes)


def as_html(xhtml: str) -> str:
    """XHTML in HTML's syntax, in which `<script/>` does not end. What is not XML stays."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    try:
        root = etree.fromstring(_XML_DECLARATION.sub("", xhtml), parser)
    except (etree.XMLSyntaxError, ValueError):
        return xhtml
    html.xhtml_to_html(root)
    return etree.tostring(root, encoding="unicode", method="html", doctype="<!doctype html>")


def _pieces_of(page: str) -> list[_Piece]:
    starts, pieces = line_starts(page), []
    tokens = list(tokenize(page, capture_source=True))
    offsets = [starts[token.line] + token.col for token in tokens]
    for token, start, following in zip(tokens, offsets, [*offsets[1:], len(page)], strict=False):
        end = following if token.source is None else start + len(token.source)
        opens = token.tag if token.type == TokenType.START_TAG else None
        pieces.append(_Piece(token, start, end, opens))
    return pieces


def _tag(name: str, attributes: dict[str, str] | None, is_closed: bool) -> str:
    if attributes is None:
        return ""
    written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return f"<{name}{written}{'/' if is_closed else ''}>"


def _end_of_text(pieces: list[_Piece], index: int) -> int:
    while index + 1 < len(pieces) and pieces[index + 1].token.type == TokenType.TEXT:
        index += 1
    return pieces[index].end


def _content(
    tag: str, given: dict[str, str], text: str, relink: Relinker, within: Callable[[str], str]
) -> str:
    if tag == "style":
        return rewrite_css(text, relink)
    if tag == "noscript":
        return within(text)
    kind = given.get("type", "").strip().lower() if tag == "script" else "text/plain"
    if kind == "importmap":
        return rewrite_import_map(text, relink)
    if kind == "speculationrules":
        return "{}"
    return rewrite_script(text, relink) if _SCRIPT_TYPE.fullmatch(kind) else text


def _base_of(pieces: list[_Piece], relink: Relinker) -> str:
    for piece in pieces:
        if piece.opens == "base" and (href := piece.token.attr("href")) is not None:
            return resolve_link(relink.base, href, relink.encoding) or relink.base
    return relink.base


def _is_text(piece: _Piece) -> bool:
    return piece.token.type == TokenType.TEXT and bool(
        (piece.token.data or "").strip(" \t\n\f\ufeff")
    )


def _start_of_head(pieces: list[_Piece], length: int) -> int:
    for piece in pieces:
        if piece.opens == "head":
            return piece.end
        if piece.opens not in (None, "html") or _is_text(piece):
            return piece.start
    return length


def _in_body(pieces: list[_Piece]) -> Iterator[_Piece]:
    """The start tags and text that cannot stand in the head."""
    templates, holder = 0, None
    for piece in pieces:
        if piece.token.tag == "template":
            templates = max(templates + (1 if piece.opens else -1), 0)
        if piece.token.type != TokenType.TEXT:
            holder = piece.opens
        is_content = _is_text(piece) and holder not in _WITH_TEXT
        if not templates and (is_content or piece.opens not in (None, *_IN_HEAD)):
            yield piece


def _banner(
    pieces: list[_Piece],
    length: int,
    relink: Relinker,
    setting: Setting,
    additions: Additions,
    render: Callable[[str | None], str],
) -> list[Change]:
    # Without scripts, the sandbox stops a refresh too.
    banner = render(None if setting.runs_scripts else _forwarding(pieces, relink))
    deciding = (p for p in _in_body(pieces) if p.opens in ("body", "frameset", None))
    if (frameset := next(deciding, None)) and frameset.opens == "frameset":
        script = additions.script(relink) if additions.script else ""
        opening = f'<!doctype html><meta charset="utf-8"><base href="{escape(additions.origin)}"'
        page = f'{opening} target="_top">{script}<body style="background:#1c2b39">{banner}'
        return _in_a_frame(page, frameset, pieces, length)
    first = next(_in_body(pieces), None)
    at = length if first is None else first.end if first.opens == "body" else first.start
    return [(at, at, banner)]


def _forwarding(pieces: list[_Piece], relink: Relinker) -> str | None:
    for token, _, _, tag in pieces:
        is_refresh = tag == "meta" and (token.attr("http-equiv") or "").strip().lower() == "refresh"
        if is_refresh and (refresh := split_refresh(token.attr("content") or "")):
            address = relink(refresh[1], Mode.PAGE)
            return address if address != refresh[1] else None
    return None


def _in_a_frame(banner: str, first: _Piece, pieces: list[_Piece], length: int) -> list[Change]:
    """A frameset has no body. The banner's frame comes last, so the others keep their numbers."""
    depth, end = 0, length
    for piece in pieces:
        if piece.token.tag == "frameset" and piece.start >= first.start:
            depth += 1 if piece.opens else -1
            if depth == 0:
                end = piece.end
                break
    source = f"data:text/html,{quote(banner)}"
    closing = f'{"</frameset>" * depth}<frame title="Archive" noresize src="{source}"></frameset>'
    opening = f'<frameset rows="*,{_BANNER_FRAME_PIXELS}">'
    return [(first.start, first.start, opening), (end, end, closing)]
