"""Regular expressions mean the same on every Python that we support."""

import ast
import re
from pathlib import Path
from re import _parser

SOURCES = sorted(Path(__file__).parent.parent.glob("*/warcport_*/**/*.py"))
POSSESSIVE_GROUP = re.compile(r"[^(]\)[*+?]\+")


def repeats_a_plain_group_possessively(parsed):
    if not isinstance(parsed, tuple | list | _parser.SubPattern):
        return False
    if isinstance(parsed, tuple) and parsed[0] is _parser.POSSESSIVE_REPEAT:
        (kind, _), *others = parsed[1][2]
        if others or kind in (_parser.BRANCH, _parser.SUBPATTERN):
            return True
    return any(map(repeats_a_plain_group_possessively, parsed))


def test_a_group_that_repeats_possessively_is_atomic():
    # Before 3.11.5, as in Debian 12, (?:…)*+ keeps part of a failed last try. (?>…)*+ does not.
    patterns = [
        node.value
        for path in SOURCES
        if POSSESSIVE_GROUP.search(source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(repr(node.value))
    ]
    assert patterns
    assert [one for one in patterns if repeats_a_plain_group_possessively(_parser.parse(one))] == []
