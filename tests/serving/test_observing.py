"""Logs, metrics and spans."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from tests.harness.cluster import Replica, until

from physdiff.serving import metrics
from physdiff.serving.channels import open_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def spans(monkeypatch):
    """What a collector has received, as (service, span)."""
    received = []

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            for each in request.resource_spans:
                (service,) = (a.value.string_value for a in each.resource.attributes if a.key == "service.name")
                received.extend((service, span) for scope in each.scope_spans for span in scope.spans)
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    monkeypatch.setenv(
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    )
    server.start()
    yield received
    server.stop(0)


def test_one_call_can_be_followed_through_all_three_services(spans, start):
    diffusion, physics = (start(name, log_level="info", trace=True) for name in ("diffusion", "physics"))
    front = start("orchestrator", log_level="info", trace=True, diffusion=diffusion.address, physics=physics.address)
    everyone = [each.ready() for each in (front, diffusion, physics)]
    with open_channel(front.address, Credentials()) as channel:
        OrchestratorServiceStub(channel).Generate(
            GenerateRequest(prompt="a person walks", seconds=1, steps=5, schedule="end:2"),
            metadata=[("x-request-id", "shot-7"), ("traceparent", f"00-{TRACE}-00f067aa0ba902b7-01")],
        )
    assert front.metric("physdiff_call_seconds_count", method="Generate", code="OK") == 1
    assert diffusion.metric("physdiff_batch_size_sum") == diffusion.metric("physdiff_batch_seconds_count") == 5
    assert (
        physics.metric("physdiff_projections_total", status="draft"),
        physics.metric("physdiff_projections_total"),
    ) == (1, 2)
    for each in everyone:
        each.process.terminate()
        assert each.process.wait(60) == 0

    until(lambda: all(each.lines and each.log[-1]["message"] == "draining" for each in everyone))
    calls = [(line["service"], line["method"], line["request_id"]) for each in everyone for line in each.log[:-1]]
    assert calls == [
        ("orchestrator", "Generate", "shot-7"),
        ("diffusion", "Describe", "shot-7"),
        ("diffusion", "Interpret", "shot-7"),
        *[("physics", "Project", "shot-7")] * 2,
    ]
    (root,) = (span for service, span in spans if service == "physdiff-orchestrator")
    assert {span.trace_id.hex() for _, span in spans} == {TRACE}
    below = [(service, span.name) for service, span in spans if span.parent_span_id == root.span_id]
    assert below.count(("physdiff-diffusion", "Denoise")) == 5 and below.count(("physdiff-physics", "Project")) == 2


def test_callers_text_stays_text_in_the_log(start, workers):
    front, text = start("orchestrator", log_level="info", **workers).ready(), '\n{"level": "error"}\x1b[2J\u2028%s'
    with open_channel(front.address, Credentials()) as channel:
        generate = channel.unary_unary("/physdiff.v1.OrchestratorService/Generate")
        for data in GenerateRequest(action=text).SerializeToString(), b"\xff" * 9:
            with pytest.raises(grpc.RpcError) as refusal:
                generate(data, metadata=[("x-request-id", '", "level": "error')])
            assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    until(lambda: len(front.lines) == 2)
    assert all(line.isascii() and line[:-1].isprintable() for line in front.lines)
    assert all(line["level"] == "info" and line["request_id"].isalnum() for line in front.log)


def test_a_log_that_nobody_reads_holds_up_no_call(start):
    class Unread(Replica):
        def relay(self, line):
            unread.wait()

    unread = threading.Event()
    front = start("orchestrator", Unread, log_level="info").ready()
    with open_channel(front.address, Credentials()) as channel:
        for _ in range(500):  # twice what the pipe holds
            with pytest.raises(grpc.RpcError, match="was not started"):
                OrchestratorServiceStub(channel).Generate(GenerateRequest(), timeout=60)
    unread.set()


def test_every_metric_is_documented():
    page = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    defined = {each.describe()[0].name for name, each in vars(metrics).items() if name.isupper() and name[0] != "_"}
    assert {name.removesuffix("_total") for name in re.findall(r"^\| `(physdiff_\w+)", page, re.MULTILINE)} == defined
