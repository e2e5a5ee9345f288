"""A Flask route that sends ready bytes from memory: the most that a harvest could reach.

`STATIC_PAGES` names a pickle of each page's body under its path.
"""

import os
import pickle
from pathlib import Path

from flask import Flask, Response, request

PAGES = pickle.loads(Path(os.environ["STATIC_PAGES"]).read_bytes())
application = Flask(__name__)


@application.get("/oai")
def oai():
    return Response(PAGES[request.environ["RAW_URI"]], mimetype="text/xml")
