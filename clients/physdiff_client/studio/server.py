"""The studio's HTTP side.

    GET  /TOKEN/                  the page, which is one document
    POST /TOKEN/generate          the form's fields; answered with a line of JSON for each event
    POST /TOKEN/clean?FIELDS      a file's bytes; answered likewise
    GET  /TOKEN/download?FIELDS   a file

It listens on loopback, which other web pages can reach too. They cannot know the token, and get nothing without it.
"""

import contextlib
import logging
import secrets
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from physdiff import formats
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.render.player import document
from physdiff.serving.options import LOOPBACK
from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.jobs import Jobs
from physdiff_client.studio.wording import for_page

MAX_UPLOAD_BYTES = 128 << 20
_TOO_LARGE = f"the studio takes files of up to {MAX_UPLOAD_BYTES >> 20} MiB; for a larger one, use `physdiff project`"


class Server(ThreadingHTTPServer):
    def __init__(self, client: PhysDiffClient, port: int = 0) -> None:
        self.jobs = Jobs(client)
        self.token = secrets.token_urlsafe(16)
        setup = {
            "readable": [formats.suffix(kind) for kind in formats.READABLE],
            "units": list(formats.UNITS),
            "maxUploadBytes": MAX_UPLOAD_BYTES,
            "tooLarge": _TOO_LARGE,
        }
        self.page = document.build(Path(__file__).with_name("page"), setup, connect="'self'")
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise InvalidInputError(f"port: cannot listen on {port}: {str(error.strerror).lower()}") from None
        self.url = f"http://{LOOPBACK}:{self.server_port}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 120  # seconds that a browser may stall for
    _begun = False

    def do_GET(self) -> None:
        with self._reporting():
            name, query = self._route("", "download")
            if name == "download":
                self._send(self.server.jobs.download(query), "application/octet-stream")
            else:
                self._send(self.server.page, "text/html; charset=utf-8")

    def do_POST(self) -> None:
        with self._reporting():
            name, query = self._route("generate", "clean")
            if name == "generate":
                self.server.jobs.generate(Fields(self._body().decode(errors="replace")), self._tell)
            else:
                self.server.jobs.clean(query, self._body(), self._tell)

    def _route(self, *names: str) -> tuple[str, Fields]:
        path, _, query = self.path.partition("?")
        token, slash, name = path.removeprefix("/").partition("/")
        if not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            raise InvalidInputError("open the whole address that `physdiff studio` printed; it is new at each start")
        if name not in names:
            raise InvalidInputError("the studio has no such page")
        return name, Fields(query)

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise InvalidInputError("the request does not give its length")
        if int(length) > MAX_UPLOAD_BYTES:
            raise InvalidInputError(_TOO_LARGE)
        data = self.rfile.read(int(length))
        if len(data) < int(length):
            raise ConnectionAbortedError
        return data

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """Send any error to the page. A page cancels by hanging up: the next event then fails, and ends the job."""
        with contextlib.suppress(ConnectionError, TimeoutError):
            try:
                yield
            except (ConnectionError, TimeoutError):
                raise
            except PhysDiffError as error:
                self._tell({"error": for_page(error)}, HTTPStatus.BAD_REQUEST)
            except Exception:
                logging.getLogger("physdiff").exception("A request to the studio failed")
                self._tell({"error": "internal error; the terminal has the cause"}, HTTPStatus.INTERNAL_SERVER_ERROR)

    def _tell(self, event: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(f"{document.to_json(event)}\n".encode(), "text/plain; charset=utf-8", status)

    def _send(self, data: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        """Send part of the reply. The first call also sends its status and headers."""
        if not self._begun:
            self._begun = True
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("X-Frame-Options", "DENY")
            self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        """Requests hold the token, so they are not logged."""
