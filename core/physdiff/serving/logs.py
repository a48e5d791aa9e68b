"""One JSON object a line on standard error. Whatever is logged during a call carries the call's id."""

import contextlib
import json
import logging
import os
import queue
import threading
import time
from contextvars import ContextVar
from datetime import UTC, datetime

log = logging.getLogger("physdiff")
request_id: ContextVar[str] = ContextVar("request_id", default="")
_unwritten: queue.Queue[str] = queue.Queue(10_000)


def start(service: str, level: str) -> None:
    logging.basicConfig(handlers=[_Json(service)])
    log.setLevel(level.upper())
    threading.Thread(target=_write, daemon=True).start()


def finish() -> None:
    """Give the last lines a moment to be written."""
    give_up_at = time.monotonic() + 2
    while _unwritten.unfinished_tasks and time.monotonic() < give_up_at:
        time.sleep(0.005)


def _write() -> None:
    with os.fdopen(2, "w", buffering=1, closefd=False) as stream:
        while True:
            stream.write(_unwritten.get())
            _unwritten.task_done()


class _Json(logging.Handler):
    """If nothing reads standard error, lines are dropped and calls go on."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def emit(self, record: logging.LogRecord) -> None:
        """Further fields come from `extra={"fields": ...}`. The line is ASCII, so no text can break out of it."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "request_id": request_id.get(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
            "exception": logging.Formatter().formatException(record.exc_info) if record.exc_info else "",
        }
        with contextlib.suppress(queue.Full):
            _unwritten.put_nowait(json.dumps({name: value for name, value in line.items() if value != ""}) + "\n")
