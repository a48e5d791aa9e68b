"""The studio's HTTP side.

    GET  /TOKEN/                  the page, which is one document
    POST /TOKEN/upload?name=NAME  the bytes of a clip or a character; answered with its key
    POST /TOKEN/scene             the bytes of a scene file; answered with its boxes
    POST /TOKEN/download          a form; answered with a file
    POST /TOKEN/ROUTE             a form (see `routes`); answered with a line of JSON for each event

It listens on loopback, which other web pages can reach too. They cannot know the token, and get nothing without it.
"""

import contextlib
import logging
import secrets
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote

from physdiff import formats
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.motion import scene
from physdiff.render.player import document
from physdiff.serving.options import LOOPBACK
from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio import arguments, downloads, routes
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.takes import Takes
from physdiff_client.studio.wording import for_page

MAX_UPLOAD_BYTES = 128 << 20
MAX_FORM_BYTES = 4 << 20  # room for the longest path
_TOO_LARGE = f"the studio takes files of up to {MAX_UPLOAD_BYTES >> 20} MiB; for a larger one, use `physdiff project`"


class Server(ThreadingHTTPServer):
    def __init__(self, client: PhysDiffClient, folder: Path, port: int = 0) -> None:
        self.takes = Takes(folder)
        self.routes = routes.table(client, self.takes)
        self.token = secrets.token_urlsafe(16)
        setup = {
            "readable": [formats.suffix(kind) for kind in formats.READABLE],
            "rigs": [formats.suffix(kind) for kind in formats.RIGS],
            "rooted": formats.ROOTED,
            "units": list(formats.UNITS),
            "folder": str(folder),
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
            self._route("")
            self._send(self.server.page, "text/html; charset=utf-8")

    def do_POST(self) -> None:
        with self._reporting():
            takes = self.server.takes
            name, query = self._route("upload", "scene", "download", *self.server.routes)
            if name == "upload":
                data = self._body(MAX_UPLOAD_BYTES, _TOO_LARGE)
                self._tell({"key": takes.uploads.add(query.get("name", ""), data)})
            elif name == "scene":
                self._tell({"boxes": arguments.box_rows(scene.from_json(self._body(MAX_UPLOAD_BYTES, _TOO_LARGE)))})
            elif name == "download":
                file_name, data = downloads.file(takes, self._form())
                self._send(data, "application/octet-stream", file_name=file_name)
            else:
                self._tell(self.server.routes[name](self._form(), self._tell))

    def _route(self, *names: str) -> tuple[str, dict[str, str]]:
        path, _, query = self.path.partition("?")
        token, slash, name = path.removeprefix("/").partition("/")
        if not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            raise InvalidInputError("open the whole address that `physdiff studio` printed; it is new at each start")
        own_origin = f"http://{self.headers['Host']}"
        if self.headers.get("Origin", own_origin) != own_origin:
            raise InvalidInputError("the studio answers only its own page")
        if name not in names:
            raise InvalidInputError("the studio has no such page")
        return name, dict(parse_qsl(query))

    def _form(self) -> Fields:
        return Fields.from_json(self._body(MAX_FORM_BYTES, f"the form is larger than {MAX_FORM_BYTES >> 20} MiB"))

    def _body(self, most: int, refusal: str) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise InvalidInputError("the request does not give its length")
        if int(length) > most:
            raise InvalidInputError(refusal)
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
                self._tell(for_page(error), HTTPStatus.BAD_REQUEST)
            except OSError as error:  # such as a full disk
                reason = f"cannot keep it in {self.server.takes.folder.root}: {str(error.strerror).lower()}"
                self._tell({"error": reason}, HTTPStatus.INTERNAL_SERVER_ERROR)
            except Exception:
                logging.getLogger("physdiff").exception("A request to the studio failed")
                self._tell({"error": "internal error; the terminal has the cause"}, HTTPStatus.INTERNAL_SERVER_ERROR)

    def _tell(self, event: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(f"{document.to_json(event)}\n".encode(), "text/plain; charset=utf-8", status)

    def _send(self, data: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK, file_name: str = "") -> None:
        """Send part of the reply. The first call also sends its status and headers."""
        if not self._begun:
            self._begun = True
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("X-Frame-Options", "DENY")
            if file_name:
                self.send_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(file_name)}")
            self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        """Requests hold the token, so they are not logged."""
