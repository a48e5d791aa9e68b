import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from physdiff.serving.channels import open_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1 import orchestrator_pb2_grpc as rpc


class Relay(rpc.OrchestratorServiceServicer):
    """A server in front of the real orchestrator. `fault(request, sent)` may give a status to end a stream with."""

    def __init__(self, stub):
        self._stub, self.fault = stub, lambda request, sent: None
        self.requests, self.ids, self.abandoned = [], [], threading.Event()
        self.model = ""  # the name to put in recipes, as if the server had other weights

    def StreamGenerate(self, request, context):
        self.requests.append(request)
        self.ids.append(dict(context.invocation_metadata())["x-request-id"])
        if status := self.fault(request, []):
            context.abort(*status)
        sent, events = [], self._stub.StreamGenerate(request)
        context.add_callback(lambda: events.cancel() and self.abandoned.set())
        try:
            for event in events:
                if self.model and event.HasField("result"):
                    event.result.motion.recipe.model = self.model
                yield event
                sent.append(event.WhichOneof("event"))
                if status := self.fault(request, sent):
                    context.abort(*status)
        except grpc.RpcError as error:
            context.set_trailing_metadata(error.trailing_metadata())
            context.abort(error.code(), error.details())


@pytest.fixture
def relay(services):
    with open_channel(services.addresses["orchestrator"], Credentials()) as channel, ThreadPoolExecutor(20) as pool:
        server, relay = grpc.server(pool), Relay(rpc.OrchestratorServiceStub(channel))
        rpc.add_OrchestratorServiceServicer_to_server(relay, server)
        relay.target = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        yield relay
        server.stop(None).wait()
