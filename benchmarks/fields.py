"""Field extraction on the seminars and on swde-book, from an import of tags to a query."""

import gzip
import html
import json
import random
import statistics
import time
import timeit
from functools import partial

from benchmarks.figures import Figure
from tests.support import courses, warcs
from tests.support.archives import LocalArchive, Warcport

SEMINAR_FIELDS = ("speaker", "location", "stime", "etime")
_TARGETS = {"srv": (0.55, 0.70, 0.97, 0.75), "best": (0.72, 0.84, 0.98, 0.96)}
_BOOK_FIELDS = ("title", "author", "isbn_13", "publisher", "publication_date")
_TAGGED_BOOKS = 20


def run(scratch, options):
    rows = shuffled(options.data / "eval/seminars/seminars.jsonl.gz", without=0)
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    trials = {method: [] for method in _TARGETS}
    for n, (training, test) in enumerate((halves, halves[::-1])):
        warcport = seminars(scratch / f"seminars{n}", training, test)
        truth = {
            url_of(row): {
                f: [s["text"] for s in row["spans"] if s["field"] == f] for f in SEMINAR_FIELDS
            }
            for row in test
        }
        for method, found in trials.items():
            found.append(_trial(warcport, "seminar", method, truth))
    for method, targets in _TARGETS.items():
        for field, target in zip(SEMINAR_FIELDS, targets, strict=True):
            # The learners were developed on the first half, so only the second is a test.
            (f1, learner), (swapped, _) = (trial[field] for trial, _ in trials[method])
            detail = f"by {learner}; {swapped:.3f} with the halves swapped"
            yield Figure(f"Seminars, {method}: F1 of {field}", f1, target, None, detail)
        yield Figure("  training, s", max(seconds for _, seconds in trials[method]), at_most=600)
    for site in ("booksamillion", "christianbook"):
        rows = shuffled(options.data / f"eval/swde-book/{site}.jsonl.gz")
        warcport = books(scratch / site, rows[:_TAGGED_BOOKS], rows[_TAGGED_BOOKS:])
        truth = {url_of(row): _values_of(row) for row in rows[_TAGGED_BOOKS:]}
        scores, seconds = _trial(warcport, "book", "best", truth, many=["author"])
        detail = ", ".join(f"{field} {f1:.3f} by {how}" for field, (f1, how) in scores.items())
        mean = statistics.mean(f1 for f1, _ in scores.values())
        yield Figure(f"Books, {site}: mean F1 of the fields", mean, 0.95, None, detail)
        yield Figure("  training, s", seconds, at_most=600)
    yield from _query_rates(scratch / "queries", options.repeats)


def _query_rates(folder, repeats):
    archive, count = LocalArchive(folder), 20_000
    archive.add(*courses.records(range(count)), workers=2)
    courses.tag(archive, range(20))
    courses.learn(archive)
    queries = {
        "an element": "SELECT url FROM documents WHERE title LIKE '%botany%' ORDER BY url LIMIT 9",
        "a field": "SELECT url FROM course WHERE instructor LIKE '%tanaka%' ORDER BY room LIMIT 9",
        "the site": "SELECT url FROM documents WHERE site = 'other.example'",
    }
    for name, query in queries.items():
        seconds = timeit.repeat(partial(archive.api, "query", q=query), number=1, repeat=repeats)
        yield Figure(f"Query on {name}: documents a second", count / statistics.median(seconds))
    archive.archive.close()


def shuffled(path, without=None):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row["id"] != without]
    random.Random(1).shuffle(rows)
    return rows


def url_of(row):
    return f"http://{row.get('site', 'seminars')}.example/{row['id']}"


def seminars(folder, training, test):
    plain = "text/plain; charset=utf-8"
    records = (
        warcs.response(url_of(row), row["text"], content_type=plain) for row in training + test
    )
    tags = ({"url": url_of(row), "spans": row["spans"]} for row in training)
    return _tagged(folder, records, ["seminar", *SEMINAR_FIELDS], tags)


def books(folder, training, test):
    markup = "text/html; charset=utf-8"
    records = (
        warcs.response(url_of(row), row["html"], content_type=markup) for row in training + test
    )
    tags = ({"url": url_of(row), "fields": _values_of(row)} for row in training)
    return _tagged(folder, records, ["book", *_BOOK_FIELDS, "--many", "author"], tags)


def _values_of(row):
    return {
        field: [html.unescape(value).lstrip(": ") for value in row["fields"].get(field, ())]
        for field in _BOOK_FIELDS
    }


def _tagged(folder, records, definition, tags):
    archive, warcport = LocalArchive(folder), Warcport(folder)
    archive.add(*records)
    archive.archive.close()
    warcport("learn", "fields", "define", *definition)
    lines = "".join(f"{json.dumps(one)}\n" for one in tags)
    warcport("learn", "fields", "import", "-", "--class", definition[0], typed=lines)
    return warcport


def _trial(warcport, name, method, truth, many=()):
    """By field, F1 and the learner; and the time that training took."""
    started, chosen = time.monotonic(), () if method == "best" else ("--method", method)
    facts = warcport.json("learn", "fields", "train", name, *chosen)["fields"]
    seconds = time.monotonic() - started
    warcport("learn", "fields", "apply", name)
    rows = {row["url"]: row for row in warcport.json("query", f"SELECT * FROM {name}")["rows"]}
    scores = {}
    for field, its_facts in facts.items():
        right = given = wanted = 0
        for url, values in truth.items():
            cell, true = rows.get(url, {}).get(field), _spaced(values[field])
            answers = _spaced(cell or () if field in many else filter(None, [cell]))
            right, given = right + len(answers & true), given + len(answers)
            wanted += len(true) if field in many else bool(true)
        scores[field] = 2 * right / (given + wanted), its_facts["learner"]
    return scores, seconds


def _spaced(texts):
    return {" ".join(text.split()) for text in texts}
