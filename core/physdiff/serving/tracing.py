"""OpenTelemetry: a span for each call served, joined across services by W3C trace headers. Off until `start`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_tracer: Any = None


def start(service: str) -> Callable[[], object]:
    """Turn tracing on. Returns a function that sends the last spans."""
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    global _tracer
    os.environ.setdefault("OTEL_SERVICE_NAME", f"physdiff-{service}")
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("physdiff")
    return provider.shutdown


@contextlib.contextmanager
def span(method: str, metadata: Mapping[str, Any], facts: Mapping[str, Any]) -> Iterator[None]:
    """A span around a served call. `facts` are read at the end, and include the status's `code`."""
    if _tracer is None:
        yield
        return
    from opentelemetry import propagate, trace

    parent = propagate.extract(metadata)
    with _tracer.start_as_current_span(
        method, parent, trace.SpanKind.SERVER, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield
        finally:
            current.set_attributes({f"physdiff.{name}": value for name, value in facts.items()})
            if facts["code"] != "OK":
                current.set_status(trace.StatusCode.ERROR)


def headers() -> tuple[tuple[str, str], ...]:
    """The headers that join an outgoing call to the current span."""
    if _tracer is None:
        return ()
    from opentelemetry import propagate

    carried: dict[str, str] = {}
    propagate.inject(carried)
    return tuple(carried.items())
