"""Many rules, one large rule and one deletion, on the pages that the serving suite generates."""

import shutil

from benchmarks.figures import Figure, ratio, seconds_of
from benchmarks.serving import PAGES, look_up, pages, url_of
from tests.support import warcs
from tests.support.archives import Warcport

RULES = 100_000


def run(scratch, options):
    plain, ruled = Warcport(scratch / "plain"), Warcport(scratch / "ruled")
    plain("ingest", warcs.write(scratch / "crawl.warc.gz", pages()))
    shutil.copytree(plain.folder, ruled.folder)
    (listed := scratch / "rules.csv").write_text("\n".join(_rule_rows()))
    yield _timed("Importing 100,000 rules, s", ruled, "restrict", "import", listed)
    assert len(ruled.json("restrict", "list")) == RULES
    yield ratio(
        "`warcport status`: rate with 100,000 rules / with none",
        *(lambda one=one: 60 / seconds_of(one, "status", url_of(1)) for one in (ruled, plain)),
        options.repeats,
        0.5,
        "commands/min",
    )
    with plain.serve() as without, ruled.serve() as with_rules:
        yield ratio(
            "Look-ups: rate with 100,000 rules / with none",
            *(lambda server=server: _look_up(server) for server in (with_rules, without)),
            options.repeats,
            0.5,
            "requests/s",
        )
    yield _timed("Deleting one capture of 100,000, s", plain, "delete", url_of(0), *_CONFIRMED)
    with plain.serve() as server:
        assert _shown_by(server) > PAGES
        hiding = ["restrict", "add", "example", "--scope", "domain", "--access", "hidden"]
        yield _timed("A rule over 100,000 captures, s", plain, *hiding)
        yield Figure("Captures, hits and records still shown after it", _shown_by(server), None, 0)


_CONFIRMED = ("--reason", "A benchmark.", "--yes")


def _rule_rows():
    """One on every page, so that each look-up meets one. A tenth are on the page as a path."""
    yield "url,scope,access,until"
    for n in range(RULES):
        yield f"{url_of(n)},{'url' if n % 10 else 'path'},{'closed' if n % 3 else 'onsite'},2999"


def _timed(name, warcport, *arguments):
    return Figure(name, seconds_of(warcport, *arguments))


def _look_up(server):
    return look_up(server.port, "/api/v1/status?url=", b'"collected"')


def _shown_by(server):
    return (
        server.status("example", scope="domain")["captures"]
        + server.api("search", limit=0)["total"]
        + len(server.catalog())
    )
