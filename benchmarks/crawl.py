"""Five minutes of `warcport crawl` over thousands of loopback hosts, on its default terms."""

import itertools
import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress

import psutil

from benchmarks.figures import Figure
from tests.support.archives import Warcport, eventually

#: Ten million a day.
TARGET_PER_S = 116
_INTERVAL_S = 30


def run(scratch, options):
    seconds = options.seconds or 300
    seeds, log = scratch / "seeds.txt", scratch / "requests.log"
    serving = [sys.executable, "-m", "benchmarks.many_hosts", seeds, str(options.hosts), log]
    warcport = Warcport(scratch / "archive", base_url="https://archive.example")
    with subprocess.Popen(serving) as server:
        try:
            eventually(seeds.exists)
            arguments = seeds, "--allow-private", "--deadline", seconds, "--json"
            started = time.time()
            crawler = warcport.start("crawl", *arguments, stdout=subprocess.PIPE)
            samples = list(_watch(crawler))
            took_s = time.time() - started
            report = json.loads(crawler.communicate()[0])
            server_cpu_s = sum(psutil.Process(server.pid).cpu_times()[:2])
        finally:
            server.terminate()
    assert (report["errors"], report["failed"]) == ([], 0)
    times = defaultdict(list)
    for host, at in map(str.split, log.read_text().splitlines()):
        times[host].append(float(at))
    # Each host's first request is for its robots.txt, and fills the first interval.
    urls = sum(len(some) - 1 for some in times.values())
    rate = urls / (seconds - _INTERVAL_S)
    assert report["captures_added"] >= report["fetched"] >= urls - 400
    detail = f"{urls:,} URLs and {len(times):,} robots.txt; {report['left']:,} left"
    yield Figure(
        "Crawl: URLs a second, after the robots.txt files", rate, TARGET_PER_S, None, detail
    )
    yield Figure("Crawl: requests a second, from start to deadline", report["requests"] / seconds)
    gaps = [b - a for some in times.values() for a, b in itertools.pairwise(some)]
    yield Figure("Crawl: shortest gap at any host, s", min(gaps), _INTERVAL_S)
    yield Figure("Crawl: from the deadline until all is searchable, s", took_s - seconds)
    thirds = [samples[n * len(samples) // 3 : (n + 1) * len(samples) // 3] for n in range(3)]
    peaks = [max(memory for memory, _ in third) / 1e9 for third in thirds]
    detail = "by thirds: " + ", ".join(f"{peak:.2f}" for peak in peaks)
    yield Figure("Crawl: peak memory of all processes, GB", max(peaks), at_most=1, detail=detail)
    cores, used = psutil.cpu_count(), max(cpu_s for _, cpu_s in samples) / took_s
    detail = f"{used:.2f} of {cores} cores, with ingest; the sites took {server_cpu_s / took_s:.2f}"
    yield Figure("Crawl: share of the CPU left over", 1 - used / cores, detail=detail)


def _watch(process):
    """Its memory, less mapped files, and its CPU time so far. Both include its children's."""
    root = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [root, *root.children(True)]
            memory = [one.memory_info() for one in family]
            cpu_s = sum(sum(one.cpu_times()[:4]) for one in family)
            yield sum(one.rss - one.shared for one in memory), cpu_s
        time.sleep(0.5)
