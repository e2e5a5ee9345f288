"""How soon two commands answer, beside Python importing SQLAlchemy and doing nothing else."""

import statistics
import subprocess
import sys

from benchmarks import mix
from benchmarks.figures import Figure, seconds_of
from benchmarks.growth import RULES
from tests.support.archives import Warcport

_CAPTURES = 10_000


def run(scratch, options):
    warcport = Warcport(scratch / "archive")
    (rules := scratch / "rules.csv").write_text("\n".join(mix.rule_rows(10**6, RULES)))
    warcport("restrict", "import", rules)
    warcport("ingest", *mix.write_files(scratch, 0, _CAPTURES))
    assert warcport.json("status", mix.url_of(0))[0]["state"] == "collected"
    peer = [sys.executable, "-c", "import sqlalchemy"]
    for command in (["--help"], ["status", mix.url_of(0)]):
        pairs = [
            (seconds_of(warcport, *command), seconds_of(subprocess.check_call, peer))
            for _ in range(3 * options.repeats)
        ]
        ratios = [ours / theirs for ours, theirs in pairs]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        detail = f"{ours:.2f} against {theirs:.2f} s; from {min(ratios):.2f} to {max(ratios):.2f}"
        name = f"`warcport {command[0]}`: time / the import's"
        yield Figure(name, statistics.median(ratios), None, 3, detail)
