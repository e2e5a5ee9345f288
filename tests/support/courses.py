"""Seeded course pages, in two layouts, with the values that they state."""

import json
import random

from tests.support.topics import apply
from tests.support.warcs import response
from warcport_harvest.learn.fields.tag_lists import import_tags
from warcport_harvest.learn.fields.tagging import train_fields

_GIVEN = ["Ken", "Yui", "Maria", "Omar", "Li", "Anna", "Ravi", "Sofia", "Hugo", "Noor"]
_FAMILY = ["Aoki", "Sato", "Tanaka", "Okafor", "Novak", "Silva", "Haddad", "Berg", "Tanaka", "Khan"]
_TOPICS = ["Algebra", "Botany", "Cartography", "Drama", "Ecology", "French", "Geology", "History"]
_FIXED = {0: ("Prof. Tanaka", "Hall B12", "Tue 10:30"), 1: ("Dr. Tanaka", "Lab 7", "Fri 9:00")}


def values_of(n):
    pick = random.Random(n).choice
    drawn = (
        f"{pick(['Prof. ', 'Dr. ', ''])}{pick(_GIVEN)} {pick(_FAMILY)}",
        f"{pick(['Hall', 'Lab', 'Annex'])} {pick(['', 'B'])}{pick(range(1, 40))}",
        f"{pick(['Mon', 'Tue', 'Fri'])} {pick(range(8, 18))}:{pick(['00', '30'])}",
    )
    return dict(zip(("instructor", "room", "time"), _FIXED.get(n, drawn), strict=True))


def title_of(n):
    return f"{_TOPICS[n % len(_TOPICS)]} {100 + n}"


def markup_of(n, **changes):
    instructor, room, time = (values_of(n) | changes).values()
    other = values_of(n + 1000)
    facts = (
        f"<table><tr><th>Instructor<td>{instructor}<tr><th>Room<td>{room}"
        f"<tr><th>Time<td>{time}</table>"
        if n % 2
        else f"<p>It is taught by {instructor} and meets in {room} on {time} each week.</p>"
    )
    decoys = f"<p>The textbook is by {other['instructor']}. Exams are held in {other['room']}.</p>"
    return f"<title>{title_of(n)}</title><h1>{title_of(n)}</h1>{facts}{decoys}"


def url_of(n, host="uni.example"):
    return f"http://{host}/c/{n}"


def records(numbers, host="uni.example"):
    return [
        response(url_of(n, host), markup_of(n), f"{2018 + n % 5}-04-01T00:00:00Z") for n in numbers
    ]


def tag_lines(numbers):
    lines = ({"url": url_of(n), "class": "course", "fields": values_of(n)} for n in numbers)
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def tag(archive, numbers):
    return import_tags(archive.archive, "test", tag_lines(numbers).encode(), None, print)


def learn(archive, learner=None, class_name="course", **usage):
    model = train_fields(archive.archive, "test", class_name, learner)
    apply(archive, model, **{"confidence": 0, "to": "sites"} | usage)
    return model


def rows(client, sql):
    return [tuple(row.values()) for row in client.api("query", q=sql)["rows"]]
