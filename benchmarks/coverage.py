"""Crawls of real documentation sites on loopback: beside wget, and cut short for the estimate."""

import re
import subprocess
from urllib.parse import unquote, urlsplit

from warcio.archiveiterator import ArchiveIterator

from benchmarks.figures import Figure
from tests.support.archives import LocalArchive
from tests.support.crawls import Web

#: The home page of a site in each of these files of the corpus.
SITES = {
    "python3.11-doc": "/usr/share/doc/python3.11/html/index.html",
    "postgresql-doc-15": "/usr/share/doc/postgresql-doc-15/html/index.html",
    "apache2-doc": "/usr/share/doc/apache2-doc/manual/index.html",
    "debian-handbook": "/usr/share/doc/debian-handbook/html/ja-JP/index.html",
}
_SHARES = (0.1, 0.25, 0.5)


def run(scratch, options):
    covered = []
    for name, home in SITES.items():
        with Web() as web:
            origin = web.add_by_address(_site_in(options.corpus / f"{name}.warc.gz", name))
            seed = origin + home[1:]
            theirs = _found_by_wget(web, seed, scratch)
            ours, survey = _crawled(web, seed, scratch / name)
            detail = f"wget finds {len(theirs):,} files, and warcport {len(ours):,}"
            yield Figure(f"Coverage: missed of {name}", len(theirs - ours), None, 0, detail)
            size = len(ours)
            for share in _SHARES:
                pages = round(share * survey["pages"])
                estimate = _crawled(web, seed, scratch / f"{name}-{share}", pages=pages)[1][
                    "estimate"
                ]
                low, likely, high = (estimate[f"files{end}"] for end in ("_low", "", "_high"))
                known = estimate["fetched"] + estimate["left"]
                detail = f"{likely} ({low} to {high}) of {size}; {known} known"
                ratio = (likely or float("nan")) / size
                covered.append(low <= size <= (high or size))
                yield Figure(f"Estimate / size: {name} at {share:.0%}", ratio, detail=detail)
    yield Figure("Estimate: share of ranges that hold the size", sum(covered) / len(covered))


def _site_in(warc, name):
    """The files that the corpus's own crawl got, without the site map that led it."""
    site = {}
    with warc.open("rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type == "response" and record.http_headers.get_statuscode() == "200":
                path = urlsplit(record.rec_headers["WARC-Target-URI"]).path.removeprefix(f"/{name}")
                headers = {"Content-Type": record.http_headers["Content-Type"]}
                site[unquote(path)] = 200, headers, record.content_stream().read()

    def answer(handler):
        path = unquote(handler.path.partition("?")[0])
        found = site.get(path) or site.get(f"{path}index.html")
        handler.hit.is_found = found is not None
        return found or (404, {}, "")

    return {"*": answer}


def _served(web):
    paths = {unquote(hit.path) for hit in web.log if hit.is_found}
    web.log.clear()
    return paths


def _found_by_wget(web, seed, scratch):
    keeping_to_it = f"--accept-regex=^{re.escape(seed[: seed.index('/', 8)])}/"
    options = "--quiet --no-config --no-proxy --recursive --level=inf --page-requisites --no-parent"
    command = ["wget", *options.split(), keeping_to_it, "--delete-after", "--no-directories", seed]
    assert subprocess.run(command, cwd=scratch).returncode in (0, 8)  # 8: broken links.
    return _served(web)


def _crawled(web, seed, folder, **terms):
    """The stand-in for DNS knows no other host, so no link of a page leads off loopback."""
    archive = LocalArchive(folder)
    web.crawl(archive, seed, **terms)
    survey = archive.api("survey")
    archive.archive.close()
    return _served(web), survey
