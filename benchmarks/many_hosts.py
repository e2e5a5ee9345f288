"""Any number of sites on 127.0.0.0/8, with a log of each request's host and time."""

import asyncio
import gzip
import random
import resource
import socket
import sys
import time
import zlib
from pathlib import Path

PAGES_PER_HOST = 300
#: How long a server takes to answer, with the network between.
LATENCY_S = 0.15
_WORDS = ["".join(random.Random(n).choices("etaoinshrdlucmfw", k=3 + n % 7)) for n in range(5000)]
_MENU = "".join(f'<li><a href="/page/{n}.html">Section {n}</a>' for n in range(20))
_ROBOTS = b"User-agent: *\nDisallow: /private/\nDisallow: /*.cgi$\n"


def address_of(number):
    return f"127.{1 + number // 62_500}.{number // 250 % 250}.{1 + number % 250}"


def _answer(host, path):
    """Pages of about 12 kB, with 20 links in a menu and 23 more, and an image on every other."""
    chance = random.Random(zlib.crc32(host + path))
    if path == b"/robots.txt":
        return "text/plain", _ROBOTS
    if path.endswith(b".png"):
        return "image/png", b"\x89PNG\r\n\x1a\n" + chance.randbytes(15_000)
    words = [" ".join(chance.choices(_WORDS, k=70)) for _ in range(20)]
    body = "".join(
        f'<p>{text} <a href="/page/{chance.randrange(PAGES_PER_HOST)}.html">more</a>'
        for text in words
    )
    body += "".join(f'<a href="http://s{chance.randrange(9999)}.example/">.</a>' for _ in range(3))
    body += f'<img src="/{chance.randrange(10**6)}.png">' * (chance.random() < 0.5)
    page = f"<!doctype html><title>{words[0][:40]}</title><nav><ul>{_MENU}</ul></nav><main>{body}"
    return "text/html; charset=utf-8", page.encode()


async def serve(seeds_file, hosts, log):
    async def answer(reader, writer):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1]
        host = writer.get_extra_info("sockname")[0]
        log.write(f"{host} {time.time():.3f}\n")
        await asyncio.sleep(LATENCY_S)
        media_type, body = _answer(host.encode(), path)
        coding = "Content-Encoding: gzip\r\n" * media_type.startswith("text/html")
        body = gzip.compress(body, 1) if coding else body
        head = f"Content-Type: {media_type}\r\n{coding}Content-Length: {len(body)}\r\n"
        writer.write(f"HTTP/1.1 200 OK\r\n{head}\r\n".encode() + body)
        writer.close()

    # A listener for each, since one on 0.0.0.0 would be open to the network.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, hosts + 2000), most))
    listeners = [socket.create_server((address_of(n), 0)) for n in range(hosts)]
    servers = [await asyncio.start_server(answer, sock=one) for one in listeners]
    urls = "".join("http://{}:{}/\n".format(*one.getsockname()) for one in listeners)
    seeds_file.with_suffix(".new").write_text(urls)
    seeds_file.with_suffix(".new").rename(seeds_file)
    await servers[0].serve_forever()


if __name__ == "__main__":
    with Path(sys.argv[3]).open("w", buffering=1) as log_file:
        asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2]), log_file))
