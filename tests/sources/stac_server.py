"""A STAC API on loopback that signs, pages and misbehaves as the real ones may."""

import json
import re
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Catalogue(ThreadingHTTPServer):
    """Serves one real product under several dates, an item to a page.

    `trouble(name, headers)` may answer a request with a status, or with "cut" to break it off.
    """

    def __init__(self, product, clouds_by_day):
        super().__init__(("127.0.0.1", 0), Handler)
        self.product, self.clouds_by_day = product, clouds_by_day
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.trouble, self.lifetime = lambda *_: None, timedelta(minutes=45)
        self.tokens, self.valid, self.asked = 0, set(), []
        self.withheld, self.extra_headers = [], {}

    def item(self, day):
        item = json.loads(next(self.product.glob("*ST_stac.json")).read_text())
        names = [file.name.replace("20191201", day) for file in self.product.iterdir()]
        names = [name for name in names if not any(re.search(own, name) for own in self.withheld)]
        assets = {str(key): {"href": f"{self.url}/files/{name}"} for key, name in enumerate(names)}
        return item | {"assets": assets, "properties": {"eo:cloud_cover": self.clouds_by_day[day]}}

    def handle_error(self, *_):
        """A client may hang up."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        name = address.path.rpartition("/")[2]
        asked = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        server.asked.append(name)
        self.fault = server.trouble(name, self.headers)
        if isinstance(self.fault, int):
            self.answer(b"", self.fault, {"Retry-After": "0"})
        elif address.path.startswith("/files/"):
            self.file(name, parse_qs(address.query).get("sig", [""])[0])
        else:
            pages = {"token": self.token, "search": lambda: self.page(asked), "": self.landing}
            self.answer(json.dumps(pages.get(name, dict)()).encode())

    do_HEAD = do_POST = do_GET  # noqa: N815

    def landing(self):
        classes = [f"https://api.stacspec.org/v1.0.0/{own}" for own in ("core", "item-search")]
        link = {
            "rel": "search",
            "href": f"{self.server.url}/search",
            "type": "application/geo+json",
        }
        return {
            "type": "Catalog",
            "id": "test",
            "description": "",
            "stac_version": "1.0.0",
            "conformsTo": classes,
            "links": [link],
        }

    def page(self, asked):
        first, last = (own[:10].replace("-", "") for own in asked["datetime"].split("/"))
        days = [day for day in self.server.clouds_by_day if first <= day <= last]
        page = asked.get("page", 0)
        link = {
            "rel": "next",
            "href": f"{self.server.url}/search",
            "method": "POST",
            "body": asked | {"page": page + 1},
        }
        items = list(map(self.server.item, days[page : page + 1]))
        return {
            "type": "FeatureCollection",
            "features": items,
            "links": [link] * (page + 1 < len(days)),
        }

    def token(self):
        self.server.tokens += 1
        self.server.valid.add(signature := f"SECRET{self.server.tokens}")
        expiry = datetime.now(UTC) + self.server.lifetime
        return {"token": f"se=1&sig={signature}", "msft:expiry": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}

    def file(self, name, signature):
        if signature not in self.server.valid:
            return self.answer(b"", 403)
        day = name.split("_")[3]
        content = (self.server.product / name.replace(day, "20191201")).read_bytes()
        if name.endswith(".txt"):
            content = content.replace(b"20191201", day.encode()).replace(
                b"2019-12-01", f"{day[:4]}-{day[4:6]}-{day[6:]}".encode()
            )
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.answer(content)
        first, last = int(wanted[1]), min(int(wanted[2]), len(content) - 1)
        return self.answer(
            content[first : last + 1],
            206,
            {"Content-Range": f"bytes {first}-{last}/{len(content)}"},
        )

    def answer(self, content, status=200, headers=None):
        self.send_response(status)
        headers = {"Content-Length": len(content), **(headers or {}), **self.server.extra_headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if self.fault == "cut" else content)
