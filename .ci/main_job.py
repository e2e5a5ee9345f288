"""The main job, against the installed `warcport`: serve a WARC, harvest, look up, restore."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

warc, archive = sys.argv[1:]
command = [Path(sys.executable).with_name("warcport"), "--archive", archive]


def run(*arguments):
    return subprocess.run(
        [*command, *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


with subprocess.Popen(
    [*command, "serve", warc, "--port", "0"], stdout=subprocess.PIPE, text=True
) as server:
    try:
        address = next(m[0] for line in server.stdout if (m := re.search(r"http://\S+", line)))

        def get(path):
            with build_opener(ProxyHandler({})).open(address + path, timeout=60) as response:
                return response.read()

        harvest = ElementTree.fromstring(get("/oai?verb=ListRecords&metadataPrefix=oai_dc"))
        titles = [title.text for title in harvest.iterfind(".//{*}title")]
        assert "Internet Assigned Numbers Authority" in titles, titles
        status = json.loads(get("/api/v1/status?url=www.iana.org"))
        assert status["state"] == "collected", status
        assert b"<title>" in get(status["link"].removeprefix(address))
        assert json.loads(get("/api/v1/restrictions?url=www.iana.org"))["allowed"]
        assert json.loads(get("/api/v1/search?q=root+zone"))["hits"]
        assert b"SwaggerUIBundle" in get("/api/docs/swagger-ui-bundle.js")
        assert "検索" in get("/?lang=ja").decode()
        assert b"root" in get("/search?q=root+zone")
        assert json.loads(get("/api/v1/query?q=SELECT+title+FROM+documents"))["rows"]
        run("backup", f"{archive}-copy")
        run("delete", "www.iana.org/about", "--reason", "A test.", "--yes")
    finally:
        server.terminate()
run("restore", f"{archive}-copy")
assert "removed" in run("status", "www.iana.org/about")
assert "is whole" in run("verify")
sys.stdout.write(f"{sys.prefix}: the main job works, with {len(titles)} records\n")
