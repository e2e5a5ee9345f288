"""The sample's pages. The places and organisations in them are invented."""

from html import escape
from typing import NamedTuple


class Page(NamedTuple):
    url: str
    captured: str
    title: str
    paragraphs: tuple[str, ...]
    head: str = ""
    encoding: str = "utf-8"

    def payload(self) -> bytes:
        body = "".join(f"<p>{escape(paragraph)}</p>\n" for paragraph in self.paragraphs)
        return (
            f'<!doctype html>\n<html><head><meta charset="{self.encoding}">\n'
            f"<title>{escape(self.title)}</title>{self.head}\n"
            "<style>body { font: 18px/1.6 sans-serif; max-width: 40em; margin: 3em auto }</style>"
            f"</head>\n<body><main><h1>{escape(self.title)}</h1>\n{body}</main></body></html>\n"
        ).encode(self.encoding)


_TRUST_HOME = Page(
    "https://www.rivertrust.example/",
    "2021-04-02T09:15:00Z",
    "Alder Valley River Trust",
    (
        "The trust looks after forty kilometres of river, from the moor to the estuary. We clear "
        "weirs, plant the banks, and count what lives in the water.",
    ),
    '<meta name="description" content="A charity that restores the rivers of the Alder Valley.">'
    '<meta name="keywords" content="rivers, conservation, volunteering">'
    '<meta name="author" content="Alder Valley River Trust">',
)

_WEIR = Page(
    "https://www.rivertrust.example/weir.html",
    "2019-09-12T08:00:00Z",
    "Taking down the tannery weir",
    (
        "The tannery weir has blocked salmon since 1870. In September, engineers will lift its "
        "stones one course at a time, so that the silt behind it settles slowly downstream.",
    ),
)

RIVERS = (
    _WEIR,
    _WEIR._replace(
        captured="2021-04-02T09:17:00Z", title="Not found", paragraphs=("Page not found.",)
    ),
    _WEIR._replace(
        url="https://www.rivertrust.example/projects/weir", captured="2021-04-02T09:18:00Z"
    ),
    _TRUST_HOME,
    _TRUST_HOME._replace(captured="2023-04-05T10:00:00Z"),
    Page(
        "https://www.rivertrust.example/otters",
        "2021-04-02T09:16:00Z",
        "Looking for otters",
        (
            "No otter has been seen on the lower river since the tannery opened. This spring, "
            "volunteers will search the banks for tracks under every bridge.",
        ),
    ),
    Page(
        "https://www.rivertrust.example/otters",
        "2023-04-05T10:01:00Z",
        "The otters are back",
        (
            "Volunteers found otter tracks under nine of the twelve bridges this spring, and a "
            "camera at the old mill filmed a mother with two cubs.",
            "Cleaner water brought back the eels, and the otters followed them upstream.",
        ),
    ),
    Page(
        "https://www.rivertrust.example/journal/eels",
        "2023-04-05T10:02:00Z",
        "Eel migration past the mill weir",
        ("Tagged elvers climbed the new brush ladder on every night warmer than twelve degrees.",),
    ),
    Page(
        "https://www.rivertrust.example/nests",
        "2023-04-05T10:03:00Z",
        "Kingfisher nest sites",
        ("The kingfishers nest in the sandy bank opposite the second footbridge.",),
    ),
    Page(
        "https://www.rivertrust.example/volunteers",
        "2023-04-05T10:04:00Z",
        "Volunteer rota",
        ("This rota gave each volunteer's telephone number, and was published by mistake.",),
    ),
)

TOWN = (
    Page(
        "http://www.kawabe-town.example/",
        "2008-06-10T02:00:00Z",
        "かわべ町公式ホームページ",
        ("かわべ町は、山と川に囲まれた人口八千人の町です。暮らしの手続きや催しをご案内します。",),
        '<meta name="keywords" content="かわべ町、行政、観光">',
        "Shift_JIS",
    ),
    Page(
        "http://www.kawabe-town.example/library/",
        "2008-06-10T02:01:00Z",
        "町立図書館のご案内",
        (
            "町立図書館は朝九時から夕方六時まで開いています。月曜日は休館日です。",
            "二階の郷土資料室では、明治時代の古い地図や川の写真を閲覧できます。",
        ),
        encoding="EUC-JP",
    ),
    Page(
        "http://www.kawabe-town.example/matsuri.html",
        "2022-07-20T03:30:00Z",
        "夏祭りと灯籠流し",
        ("今年の夏祭りは八月十五日です。日が暮れたら、図書館前の川原から灯籠を流します。",),
    ),
)
