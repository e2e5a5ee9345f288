"""Replaying archived pages beside pywb, over HTTP with one server process each."""

import json
import random
import time
from contextlib import closing
from functools import partial

from benchmarks.client import connection_to, get
from benchmarks.figures import ratio
from tests.support import peers
from tests.support.archives import Warcport

_PAGES = 100
_ROUNDS = 3
_MODES = {"text/html": "mp_", "text/css": "cs_", "application/x-javascript": "js_"}


def run(scratch, options):
    crawls = sorted(options.corpus.resolve().glob("*.warc.gz"))
    crawls.append(options.data.resolve() / "warcs/pywb-iana.warc.gz")
    ours = Warcport(scratch / "archive")
    with ours.serve(*crawls) as server, peers.pywb(scratch, *crawls) as peer:
        source = server.api("search", q="postgresql")["hits"][0]["url"]
        pages = [path for path in _paths(server, source) if "mp_/" in path]
        # No page is asked for twice, so nothing that either server remembers can help it.
        chosen = random.Random(0).sample(pages, _PAGES * options.repeats)
        fresh = [chosen[turn :: options.repeats] for turn in range(options.repeats)]
        site = [_paths(server, "iana.org") * _ROUNDS] * options.repeats
        for name, turns, at_least in (("an HTML page", fresh, 3), ("a whole site", site, None)):
            yield ratio(
                f"Replay of {name}: rate / pywb's",
                # Our pages get their banner, as pywb's do inside its frame.
                partial(_replay, server.port, "/web", "/", iter(turns)),
                partial(_replay, peer, "/crawl", "mp_/", iter(turns)),
                options.repeats,
                at_least,
                "requests/s",
            )


def _paths(server, url):
    wanted = {"matchType": "host", "resolveRevisits": "true", "filter": "=status:200"}
    return [
        f"{one['timestamp']}{_MODES.get(one['mime'], 'im_')}/{one['url']}"
        for one in map(
            json.loads, server.get("/cdx", url=url, output="json", **wanted).iter_lines()
        )
    ]


def _replay(port, route, page_mode, turns):
    paths = [f"{route}/{path.replace('mp_/', page_mode, 1)}" for path in next(turns)]
    start = time.perf_counter()
    with closing(connection_to(port)) as connection:
        for path in paths:
            get(connection, path)
    return len(paths) / (time.perf_counter() - start)
