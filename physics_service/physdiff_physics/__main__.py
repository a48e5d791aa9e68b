"""The process behind `physdiff serve physics` and `physdiff train policy`."""

import argparse
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from physdiff import command, limits, training
from physdiff.errors import InvalidInputError
from physdiff.serving import cpus
from physdiff.serving.options import HARDWARE_LINES, add_engine, add_listening
from physdiff_physics import devices


def _choose_device(options: argparse.Namespace) -> tuple[str, str | None]:
    """Return the device that is asked for, and why no batch can go to the GPU. Refuse options that cannot be met."""
    if options.engine == "physx" and not find_spec("ovphysx"):
        raise InvalidInputError("physx needs PhysDiff's [physx] extra", "--engine")
    is_warp = options.engine == "warp"
    device = "cuda" if is_warp and options.device == "auto" else options.device
    reason = devices.why_not_gpu(device, options.batch, options.threads, options.engine or "auto")
    needs_gpu = {"--device": options.device == "cuda", "--engine": is_warp, "--require-gpu": options.require_gpu}
    for flag, is_given in needs_gpu.items():
        if is_given and reason:
            raise InvalidInputError("needs a GPU, and --device is cpu" if device == "cpu" else reason, flag)
    return device, reason


def _serve(options: argparse.Namespace) -> None:
    # NumPy's products here are too small to share out, and idle BLAS threads would spin on the simulator's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from physdiff.serving.server import serve
    from physdiff.v1 import physics_pb2, physics_pb2_grpc

    device, reason = _choose_device(options)

    def install(server: Any) -> Callable[[], str]:
        import scipy.interpolate  # noqa: F401  # which the first call would wait for

        from physdiff_physics import backends
        from physdiff_physics.policy import SHIPPED, Policy
        from physdiff_physics.servicer import Servicer

        fewest = devices.fewest_gpu_worlds(device, options.threads)
        if options.engine == "physx":
            cpu, gpu = backends.physx(), None if reason else backends.physx(on_gpu=True)
        else:
            cpu, gpu = backends.DEFAULT, None if reason else backends.warp()
        picked = f"cuda, for batches of {fewest} or more" if gpu else f"cpu: {reason}"
        print(HARDWARE_LINES["physics"], f"PhysX, {picked}" if options.engine == "physx" else picked, flush=True)
        policy = Policy(options.policy or SHIPPED)
        servicer = Servicer(policy, options.threads, options.batch, gpu, fewest, options.capacity, cpu)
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
    add_engine(serve)
    serve.add_argument(
        "--require-gpu", action="store_true", help="do not start without a GPU; small batches still take the CPU"
    )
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
