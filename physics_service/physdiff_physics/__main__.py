"""The process behind `physdiff serve physics` and `physdiff train policy`."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from physdiff import command, training
from physdiff.serving.options import add_listening


def _serve(options: argparse.Namespace) -> None:
    # The policy's products are too small to share out, and idle BLAS threads would spin on the simulator's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from physdiff.serving.server import serve
    from physdiff.v1 import physics_pb2, physics_pb2_grpc

    def install(server: Any) -> None:
        from physdiff_physics.policy import SHIPPED, Policy
        from physdiff_physics.servicer import Servicer

        servicer = Servicer(Policy(options.policy or SHIPPED), options.threads)
        physics_pb2_grpc.add_PhysicsServiceServicer_to_server(servicer, server)

    serve(physics_pb2.DESCRIPTOR.services_by_name["PhysicsService"], options, install)


def _train(options: argparse.Namespace) -> None:
    from physdiff_physics.training.run import train

    train(options)


def main() -> int:
    parser = command.Parser(prog="physdiff")
    commands = parser.add_subparsers(required=True)

    serve = commands.add_parser("serve", prog="physdiff serve physics")
    add_listening(serve, "physics")
    serve.add_argument("--policy", type=Path, metavar="FILE", help="weights from `physdiff train policy`")
    serve.set_defaults(run=_serve)

    train = commands.add_parser("train", prog="physdiff train policy")
    training.add_options(train, "policy")
    train.add_argument("--motions", type=Path, nargs="+", default=[], metavar="FILE", help="more motions to follow")
    train.add_argument("--worlds", type=training.positive(int), help="default: 512 per thread")
    train.set_defaults(run=_train)
    for each in serve, train:
        each.add_argument("--threads", type=training.positive(int), default=os.cpu_count(), help="for the simulator")
    return command.run(parser)


if __name__ == "__main__":
    sys.exit(main())
