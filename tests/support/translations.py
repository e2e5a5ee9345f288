"""The messages that the pages show, and those that the lower layers make."""

import ast
from pathlib import Path

from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir

ROOT = Path(__file__).parents[2]
_READERS = [("**.py", "python"), ("templates/**.html", "jinja2.ext:babel_extract")]


def shown_messages():
    """Each is a text, or a singular and a plural."""
    found = extract_from_dir(
        ROOT / "server/warcport_server",
        _READERS,
        {"templates/**.html": {"silent": "false"}},
        DEFAULT_KEYWORDS | {"marked": None},
    )
    return list(dict.fromkeys(message for _, _, message, _, _ in found))


def source_texts():
    """Every string in the source, with `{}` for each value that is put into it."""
    texts = set()
    for path in ROOT.glob("*/warcport_*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.JoinedStr):
                texts.add(
                    "".join(p.value if isinstance(p, ast.Constant) else "{}" for p in node.values)
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                texts.add(node.value)
    return texts
