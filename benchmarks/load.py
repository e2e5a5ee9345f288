"""32 clients against one server, while files are ingested and rules come and go."""

import random
import re
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote

from benchmarks.figures import Figure
from benchmarks.memory import memory_of
from tests.support import warcs
from tests.support.archives import Warcport

CLIENTS = 32
HOSTS = 200
#: The first hosts are restricted throughout. Rules on as many after them come and go.
RULED = 12
_LEVELS = "onsite", "closed", "hidden"
_FIRST_PAGES = 20_000
_MORE_PAGES = 1000
_WORDS = [f"word{n}" for n in range(3000)]
#: Each host's pages have a word of their own in the title, and another in the text.
_MARK = re.compile(rb"(title|text)of(\d+)x")
_TOKEN = re.compile(rb"<resumptionToken[^>]*>([\w-]+)<")


def run(scratch, options):
    seconds = options.seconds or 600
    warcport = Warcport(scratch / "archive", rate_limit_per_minute=0)
    for host in range(RULED):
        warcport("restrict", "add", _url(host), "--scope", "host", "--access", _LEVELS[host % 3])
    warcport("ingest", _write(scratch, range(_FIRST_PAGES)))
    token = warcport.json("token", "add", "load", "--role", "curator")["token"]
    with warcport.serve(workers=2) as server, ThreadPoolExecutor(CLIENTS + 2) as pool:
        server.http.headers["Authorization"] = f"Bearer {token}"
        time.sleep(5)  # Otherwise the process that starts first gets every connection.
        load = _Load(server.port, time.monotonic() + seconds)
        ingested = pool.submit(load.ingest, warcport, scratch)
        ruled = pool.submit(load.change_rules, server)
        clients = [pool.submit(load.ask, random.Random(n)) for n in range(CLIENTS)]
        memory = []
        while load.is_on():
            memory.append(memory_of(server.process.pid))
            time.sleep(1)
        for client in clients:
            client.result()
        sys.stderr.write(server.output() if load.failures else "")
        changes = f"{ingested.result():,} pages ingested, {ruled.result()} rules added and lifted"
    yield Figure("Load: requests a second", load.counts["requests"] / seconds, detail=changes)
    for kind, times in sorted(load.times.items()):
        detail = f"99th percentile {statistics.quantiles(times, n=100)[-1]:.2f}"
        yield Figure(f"Load: median time of {kind}, s", statistics.median(times), detail=detail)
    failed, causes = load.failures.total(), ", ".join(load.failures)
    yield Figure("Load: answers of 500 or more, or broken off", failed, None, 0, causes)
    seen = f"{load.counts['seen']:,} answers had the same words between rules"
    assert load.counts["seen"]
    yield Figure("Load: answers with restricted words", load.counts["leaks"], None, 0, seen)
    fifths = [statistics.mean(memory[n * len(memory) // 5 :][: len(memory) // 5]) for n in range(5)]
    detail = f"{', '.join(f'{one / 1e9:.2f}' for one in fifths)} GB by fifths"
    yield Figure("Load: memory, last fifth / second", fifths[4] / fifths[1], None, 1.1, detail)
    yield Figure("Load: faults that verify finds after it", _faults_in(warcport), at_most=0)


def _faults_in(warcport):
    return len(warcport.json("verify")["faults"])


def _url(n):
    return f"http://h{n % HOSTS}.example/{n}"


def _write(scratch, numbers):
    def page(n):
        title, text = (" ".join(chance.choices(_WORDS, k=k)) for k in (4, 80))
        return warcs.page(_url(n), f"titleof{n % HOSTS}x {title}", f"textof{n % HOSTS}x {text}.")

    chance = random.Random(numbers[0])
    return warcs.write(scratch / "pages.warc.gz", map(page, numbers))


class _Load:
    def __init__(self, port, ends_at):
        self._port, self._ends_at = port, ends_at
        self._counting = threading.Lock()
        self.counts, self.failures, self.times = Counter(), Counter(), defaultdict(list)
        #: By host: when its rule was acknowledged, and its level. Gone before it is lifted.
        self._rules = {host: (0, _LEVELS[host % 3]) for host in range(RULED)}

    def is_on(self):
        return time.monotonic() < self._ends_at

    def ingest(self, warcport, scratch):
        start = _FIRST_PAGES
        while self.is_on():
            warcport("ingest", _write(scratch, range(start, start + _MORE_PAGES)), "--workers", 1)
            start += _MORE_PAGES
        return start - _FIRST_PAGES

    def change_rules(self, server):
        chance, ids, lifted = random.Random(0), {}, 0
        while self.is_on():
            if (host := chance.randrange(RULED, 2 * RULED)) in ids:
                del self._rules[host]
                server.send("DELETE", f"rules/{ids.pop(host)}")
                lifted += 1
            else:
                level = chance.choice(_LEVELS)
                made = server.send("POST", "rules", url=_url(host), scope="host", access=level)
                ids[host], self._rules[host] = made["rules"][0]["id"], (time.monotonic(), level)
            time.sleep(1)
        return lifted

    def ask(self, chance):
        token = None
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            while self.is_on():
                host = chance.randrange(chance.choice([2 * RULED, HOSTS]))
                url = _url(host + HOSTS * chance.randrange(_FIRST_PAGES // HOSTS))
                first = chance.choice(["", f"&set=site:h{host}.example"])
                words = chance.choice([f"textof{host}x", f"titleof{host}x", chance.choice(_WORDS)])
                listing = f"resumptionToken={token}" if token else f"metadataPrefix=oai_dc{first}"
                kind, path = chance.choice(
                    [
                        ("a harvest's page", f"/oai?verb=ListRecords&{listing}"),
                        ("a search", f"/api/v1/search?q={words}"),
                        ("a look-up", f"/api/v1/status?url={quote(url)}"),
                        ("a look-up", f"/cdx?url={quote(url)}"),
                        ("a replay", f"/web/20200101000000/{url}"),
                    ]
                )
                body = self._get(connection, kind, path)
                if kind == "a harvest's page":
                    token = (found := _TOKEN.search(body[-500:])) and found[1].decode()

    def _get(self, connection, kind, path):
        started = time.monotonic()
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            body, failure = response.read(), response.status >= 500 and response.status
        except (OSError, HTTPException) as error:
            connection.close()
            body, failure = b"", type(error).__name__
        marks, rules = {(part, int(n)) for part, n in _MARK.findall(body)}, dict(self._rules)
        leaks = [
            host in rules
            and rules[host][0] < started
            and (part, rules[host][1]) != (b"title", "onsite")
            for part, host in marks
        ]
        is_seen = any(RULED <= host < 2 * RULED and host not in rules for _, host in marks)
        with self._counting:
            self.times[kind].append(time.monotonic() - started)
            self.counts.update(requests=1, leaks=any(leaks), seen=is_seen)
            self.failures.update([f"{failure} for {kind}"] if failure else [])
        return body
