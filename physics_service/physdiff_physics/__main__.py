"""The process behind `physdiff serve physics` and `physdiff train policy`."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from physdiff import command, limits, training
from physdiff.errors import InvalidInputError
from physdiff.serving import cpus
from physdiff.serving.options import HARDWARE_LINES, add_listening
from physdiff_physics import devices


def _serve(options: argparse.Namespace) -> None:
    # NumPy's products here are too small to share out, and idle BLAS threads would spin on the simulator's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from physdiff.serving.server import serve
    from physdiff.v1 import physics_pb2, physics_pb2_grpc

    reason = devices.why_not_gpu(options.device, options.batch, options.threads)
    if reason and options.device == "cuda":
        raise InvalidInputError(f"--device: {reason}")

    def install(server: Any) -> Callable[[], str]:
        import scipy.interpolate  # noqa: F401  # which the first call would wait for

        from physdiff_physics import backends
        from physdiff_physics.policy import SHIPPED, Policy
        from physdiff_physics.servicer import Servicer

        fewest = devices.fewest_gpu_worlds(options.device, options.threads)
        gpu = None if reason else backends.warp()
        picked = f"cuda, for batches of {fewest} or more" if gpu else f"cpu: {reason}"
        print(HARDWARE_LINES["physics"], picked, flush=True)
        policy = Policy(options.policy or SHIPPED)
        servicer = Servicer(policy, options.threads, options.batch, gpu, fewest, options.capacity)
        physics_pb2_grpc.add_PhysicsServiceServicer_to_server(servicer, server)
        return lambda: servicer.batcher.fault

    serve(physics_pb2.DESCRIPTOR.services_by_name["PhysicsService"], options, install)


def _train(options: argparse.Namespace) -> int:
    from physdiff_physics.training.run import train

    return training.run(train, options, "policy")


def main() -> int:
    cpus.limit_threads()
    parser = command.Parser(prog="physdiff")
    commands = parser.add_subparsers(required=True)

    serve = commands.add_parser("serve", prog="physdiff serve physics")
    add_listening(serve, "physics")
    serve.add_argument("--policy", type=Path, metavar="FILE", help="weights from `physdiff train policy`")
    serve.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="for the simulator")
    serve.add_argument(
        "--batch",
        type=command.positive(int),
        default=limits.MAX_BATCH,
        help="motions at which a batch takes in no more calls; default: %(default)s",
    )
    serve.set_defaults(run=_serve)

    train = commands.add_parser("train", prog="physdiff train policy")
    training.add_options(train, "policy")
    train.add_argument("--motions", type=Path, nargs="+", default=[], metavar="FILE", help="more motions to follow")
    train.add_argument("--worlds", type=command.positive(int), help="default: 512 per thread, or 8192 on the GPU")
    train.set_defaults(run=_train)
    for each in serve, train:
        each.add_argument("--threads", type=command.positive(int), default=cpus.available(), help="for the simulator")
    return command.run(parser)


if __name__ == "__main__":
    sys.exit(main())
