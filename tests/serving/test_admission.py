import contextvars
import math
import time

import grpc
import psutil
import pytest
from prometheus_client import REGISTRY

from physdiff.errors import OverloadedError, UnavailableError
from physdiff.serving.admission import Admission
from physdiff.serving.channels import REQUEST_COST
from physdiff.serving.options import CAPACITY_S
from physdiff.serving.turns import request_cost
from physdiff.v1.orchestrator_pb2 import GenerateRequest, ProjectRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client.local import Service, kill
from physdiff_orchestrator.request import load, parsing
from physdiff_orchestrator.workers.model import Model


def test_a_large_call_gets_in_beside_small_ones_and_then_fills_the_service():
    admission = Admission(10)
    with admission.admit(9), admission.admit(500), pytest.raises(OverloadedError) as refusal, admission.admit(0):
        pass
    assert isinstance(refusal.value, UnavailableError)
    with admission.admit(9), admission.admit(1):
        pass


@pytest.mark.parametrize("claimed", [math.inf, math.nan, -1e9, 1e300])
def test_no_single_call_fills_the_default_capacity_or_makes_room(claimed):
    with Admission(CAPACITY_S["orchestrator"]).admit(claimed):
        assert 0 < REGISTRY.get_sample_value("physdiff_load_seconds") <= CAPACITY_S["orchestrator"] / 2


def test_a_call_that_proves_heavier_is_refused_if_others_have_filled_the_service():
    admission = Admission(10)
    with admission.admit(1) as weigh, admission.admit(10):
        weigh(1)
        with pytest.raises(OverloadedError):
            weigh(100)


def test_long_calls_at_a_high_rate_go_one_at_a_time_and_short_ones_pass_them():
    admission = Admission(CAPACITY_S["orchestrator"])
    for _ in range(2):  # the second time, on what the first gave back
        with admission.admit(900, 216_000), admission.admit(240, 57_600), admission.admit(20) as weigh:
            weigh(10, 2400)
            with pytest.raises(OverloadedError):
                weigh(20, 4800)
    with admission.admit(899, 27_000), admission.admit(899, 27_000), admission.admit(900, 216_000):
        pass


def test_refused_requests_do_not_pile_up_in_memory():
    orchestrator = Service("orchestrator", port=0, diffusion="", physics="")
    request = ProjectRequest(motion={"rotations": bytes(40 << 20)})
    try:
        with grpc.insecure_channel(orchestrator.wait_until("ready")) as channel:
            process = psutil.Process(orchestrator.process.pid)
            before = process.memory_info().rss
            for _ in range(8):
                with pytest.raises(grpc.RpcError):
                    OrchestratorServiceStub(channel).Project(request)
                time.sleep(0.05)
            assert process.memory_info().rss - before < 12 * request.ByteSize()  # each leaves three copies
    finally:
        kill([orchestrator])


def test_length_steps_and_projections_all_weigh():
    def weight(**fields):
        asked = [GenerateRequest(prompt="a person walks", **fields)] * 2
        return load.of_shots(parsing.parse(asked, Model("any", sigmas=(1.0,), columns=1, fps=30, max_rows=300)))

    assert weight() == weight(preset="fast") == load.of_requests([GenerateRequest()] * 2) == 10
    assert weight(seconds=50) == 100 and weight(steps=500) > 50 and weight(schedule="end:50") > 50


@pytest.mark.parametrize("lighter", [5, 60, 900])
def test_two_calls_of_a_thousand_projected_steps_lock_out_only_their_like(lighter):
    admission = Admission(CAPACITY_S["orchestrator"])

    def beside_them(cost):
        with admission.admit(cost):
            return request_cost.get()

    with admission.admit(100_000), admission.admit(100_000):
        assert contextvars.Context().run(beside_them, lighter) == lighter
        with pytest.raises(OverloadedError):
            contextvars.Context().run(beside_them, 100_000)
    assert REGISTRY.get_sample_value("physdiff_load_seconds") == 0


def test_workers_are_told_the_cost_of_the_whole_request(start, connect, in_front):
    costs = {}

    def handle(method, data, context, forward):
        costs[method] = int(dict(context.invocation_metadata())[REQUEST_COST])
        return forward(data)

    address = in_front(handle)
    client = connect(start("orchestrator", diffusion=address, physics=address).ready())
    client.generate("a person walks", seconds=1, steps=20, schedule="end:20", seed=0)
    assert costs["Denoise"] == costs["Project"] > 1
