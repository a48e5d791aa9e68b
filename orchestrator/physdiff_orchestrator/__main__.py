"""The process behind `physdiff serve orchestrator`."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any

from physdiff import command
from physdiff.serving.options import LOOPBACK, PORTS, add_credentials, add_listening


def _serve(options: argparse.Namespace) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here is large enough to share out
    from physdiff.serving.credentials import Credentials
    from physdiff.serving.server import serve
    from physdiff.v1 import orchestrator_pb2, orchestrator_pb2_grpc
    from physdiff_orchestrator.servicer import Servicer

    def install(server: Any) -> Callable[[], str]:
        import scipy.ndimage  # noqa: F401  # which the first call would wait for

        credentials = Credentials.from_options(options, "worker-")
        servicer = Servicer(options.diffusion, options.physics, credentials, options.capacity)
        orchestrator_pb2_grpc.add_OrchestratorServiceServicer_to_server(servicer, server)
        if options.watch_workers:
            servicer.watch_workers()
        return servicer.fault

    serve(orchestrator_pb2.DESCRIPTOR.services_by_name["OrchestratorService"], options, install, restartable=False)


def main() -> int:
    parser = command.Parser(prog="physdiff")
    serve = parser.add_subparsers(required=True).add_parser("serve", prog="physdiff serve orchestrator")
    add_listening(serve, "orchestrator")
    for worker in "diffusion", "physics":
        serve.add_argument(
            f"--{worker}",
            default=f"{LOOPBACK}:{PORTS[worker]}",
            metavar="TARGET",
            help="HOST:PORT, dns:///HOST:PORT or IP:PORT,IP:PORT; default: %(default)s",
        )
    # For a parent process that starts all three as one service, whose health is then that of each.
    serve.add_argument("--watch-workers", action="store_true", help=argparse.SUPPRESS)
    add_credentials(serve, "worker-")
    serve.set_defaults(run=_serve)
    return command.run(parser)


if __name__ == "__main__":
    sys.exit(main())
