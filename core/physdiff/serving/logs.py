"""One JSON object a line on standard error. Whatever is logged during a call carries the call's id."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

log = logging.getLogger("physdiff")
request_id: ContextVar[str] = ContextVar("request_id", default="")


def start(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(service))
    logging.basicConfig(handlers=[handler])
    log.setLevel(level.upper())


class _Json(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        """Further fields come from `extra={"fields": ...}`. The line is ASCII, so no text can break out of it."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "request_id": request_id.get(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
            "exception": self.formatException(record.exc_info) if record.exc_info else "",
        }
        return json.dumps({name: value for name, value in line.items() if value != ""})
