"""Our own HTML. Whatever is put into a template stays text."""

from functools import cache
from typing import Any

import jinja2
from flask import Response

from warcport_schemas.times import rfc3339
from warcport_server.context import current_archive

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-DNS-Prefetch-Control": "off",
}


def own_page(name: str, status: int = 200, /, **values: Any) -> Response:
    return Response(render(name, **values), status, _HEADERS)


def render(name: str, /, **values: Any) -> str:
    archive_name = current_archive().settings.repository_name
    return _templates().get_template(name).render(archive_name=archive_name, **values).strip()


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    templates.filters["rfc3339"] = rfc3339
    return templates
