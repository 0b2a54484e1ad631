"""Asking a service that may be busy, for files whose signatures expire."""

import logging
import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import requests
from requests.adapters import HTTPAdapter, Retry

from uhiscale.errors import UhiscaleError

TIMEOUT_S = 60
# It waits as long as a reply's Retry-After says, or else longer each time.
RETRY = Retry(
    6,
    connect=2,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
)
_RENEWED_BEFORE = timedelta(minutes=2)
_LOGGERS = (
    "urllib3.connection",
    "urllib3.connectionpool",
    "urllib3.response",
    "urllib3.util.retry",
    "rasterio._env",
    "rasterio._err",
    "rasterio._base",
    "rasterio._io",
)


def unsigned(text: object) -> str:
    """Text with the query of every address in it removed."""
    return re.sub(r"\?[^\s'\"]+", "", str(text))


def _without_signatures(record: logging.LogRecord) -> bool:
    record.msg, record.args = unsigned(record.getMessage()), ()
    return True


@dataclass
class Service:
    """`token_url` gives tokens as the Planetary Computer's does. Without one, nothing is signed."""

    token_url: str | None
    _token: str = field(default="", repr=False)
    _expiry: datetime = field(default_factory=lambda: datetime.now(UTC))
    _renewing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_without_signatures)

    def get(self, href: str, first_bytes: int) -> requests.Response:
        """The start of a file. The reply's `url` is signed, and good for some minutes."""
        headers = {"Range": f"bytes=0-{first_bytes - 1}"}
        token = self._fresh_token()
        reply = _get(href, token, headers)
        if reply.status_code == requests.codes.forbidden and token:
            reply = _get(href, self._fresh_token(refused=token), headers)
        return _accepted(reply)

    def _fresh_token(self, refused: str = "") -> str:
        with self._renewing:
            is_stale = self._token == refused or self._expiry < datetime.now(UTC) + _RENEWED_BEFORE
            if self.token_url and is_stale:
                reply = _accepted(_get(self.token_url))
                try:
                    granted = reply.json()
                    self._token = granted["token"]
                    self._expiry = datetime.fromisoformat(granted["msft:expiry"]).astimezone(UTC)
                except (ValueError, KeyError, TypeError):
                    raise UhiscaleError(f"{unsigned(self.token_url)} gave no token.") from None
            return self._token


def _get(url: str, query: str = "", headers: dict[str, str] | None = None) -> requests.Response:
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    return session.get(url, params=query, headers=headers, timeout=TIMEOUT_S, stream=True)


def _accepted(reply: requests.Response) -> requests.Response:
    if not reply.ok:
        raise UhiscaleError(f"{unsigned(reply.url)} answered {reply.status_code} {reply.reason}.")
    return reply
