"""`warcport ingest` of the corpus, full text included, beside cdxj-indexer listing its URLs."""

import json
import shutil
import subprocess
import time

from benchmarks.figures import Figure, ratio
from benchmarks.memory import peak_memory_of
from tests.support.archives import Warcport
from tests.support.peers import TOOLS


def run(scratch, options):
    files = sorted(options.corpus.resolve().glob("*.warc.gz"))
    warcport = Warcport(scratch / "archive")
    indexer = [TOOLS / "pywb/bin/cdxj-indexer", *files]
    listed = subprocess.run(indexer, capture_output=True, check=True).stdout.splitlines()
    captures = [json.loads(line.split(b" ", 2)[2]) for line in listed]
    pages = sum((one.get("status"), one.get("mime")) == ("200", "text/html") for one in captures)

    def ours():
        shutil.rmtree(warcport.folder)
        start = time.perf_counter()
        warcport("ingest", *files, "--workers", 2)
        rate = pages / (time.perf_counter() - start)
        assert warcport.json("search", "", "--type", "html", "--limit", 0)["total"] == pages
        return rate

    def peer():
        start = time.perf_counter()
        subprocess.run(indexer, stdout=subprocess.DEVNULL, check=True)
        return pages / (time.perf_counter() - start)

    # Watching memory takes time of its own, so it has a run to itself, which also warms up.
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    peak = peak_memory_of(warcport.start("ingest", *files, "--workers", 2, **quiet), 0.02)
    yield Figure("Ingest: peak memory of all processes, GB", peak / 1e9, at_most=1)
    yield ratio("Ingest: page rate / cdxj-indexer's", ours, peer, options.repeats, 0.55, "pages/s")
