import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from tests.harness.cluster import Replica

from physdiff.serving.credentials import Credentials
from physdiff_client import PhysDiffClient
from physdiff_client.local import kill

if sys.platform != "linux":  # replicas take addresses all over 127.0.0.0/8
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def start():
    """Starts a service, which need not be ready yet. An orchestrator has only the workers that it is given."""
    started = []

    def start(name, kind=Replica, **options):
        started.append(kind(name, **({"diffusion": "", "physics": ""} if name == "orchestrator" else {}) | options))
        return started[-1]

    yield start
    kill(started)


@pytest.fixture
def connect():
    clients = []

    def connect(replica, timeout=120, **credentials):
        clients.append(PhysDiffClient(replica.address, timeout=timeout, credentials=Credentials(**credentials)))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def workers(services):
    return {name: services.addresses[name] for name in ("diffusion", "physics")}


@pytest.fixture
def in_front(workers):
    """Gives the address of a server that hands each worker call to `handle(method, data, context, forward)`."""
    channels, servers = {name: grpc.insecure_channel(address) for name, address in workers.items()}, []

    def in_front(handle):
        class Handler(grpc.GenericRpcHandler):
            def service(self, details):
                method = details.method.rpartition("/")[2]
                forward = channels["physics" if method == "Project" else "diffusion"].unary_unary(details.method)
                return grpc.unary_unary_rpc_method_handler(lambda data, context: handle(method, data, context, forward))

        servers.append(server := grpc.server(ThreadPoolExecutor(4), [Handler()]))
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return f"127.0.0.1:{port}"

    yield in_front
    for server in servers:
        server.stop(0)
    for channel in channels.values():
        channel.close()
