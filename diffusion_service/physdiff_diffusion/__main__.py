"""The process behind `physdiff serve diffusion` and `physdiff train denoiser`."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from physdiff import command, training
from physdiff.serving import cpus
from physdiff.serving.options import HARDWARE_LINES, add_hardware, add_listening
from physdiff_diffusion.training.options import add_options

# A small call waits for one slice of a long one, so a slice is as short as still makes full use of the hardware.
_SLICE_FRAMES_PER_CORE, _GPU_SLICE_FRAMES = 600, 19_200


def _serve(options: argparse.Namespace) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin on torch's cores
    # Long enough to span the gaps in a pass. By default a thread spins for milliseconds, on a core that others need.
    os.environ.setdefault("GOMP_SPINCOUNT", "2500")
    from physdiff.serving.server import serve
    from physdiff.v1 import diffusion_pb2, diffusion_pb2_grpc

    def install(server: Any) -> Callable[[], str]:
        import torch

        from physdiff_diffusion.denoiser import Denoiser
        from physdiff_diffusion.models.native.weights_file import SHIPPED
        from physdiff_diffusion.servicer import Servicer

        device = training.pick_device(options.device, training.supports_gpu(torch.cuda))
        torch.set_num_threads(1)  # here only: with a second pool of threads, OpenMP puts both to sleep at every layer
        denoiser = Denoiser(
            options.model or SHIPPED, options.text_encoder, device, options.precision == "fp32", options.examples
        )
        hardware = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
        precision = str(denoiser.precision).removeprefix("torch.")
        print(HARDWARE_LINES["diffusion"], f"{hardware}, in {precision}", flush=True)
        slice_frames = _GPU_SLICE_FRAMES if device == "cuda" else _SLICE_FRAMES_PER_CORE * cpus.available()
        servicer = Servicer(denoiser, options.capacity, slice_frames)
        diffusion_pb2_grpc.add_DiffusionServiceServicer_to_server(servicer, server)
        return lambda: servicer.batcher.fault

    serve(diffusion_pb2.DESCRIPTOR.services_by_name["DiffusionService"], options, install)


def main() -> int:
    cpus.limit_threads()
    parser = command.Parser(prog="physdiff")
    commands = parser.add_subparsers(required=True)

    serve = commands.add_parser("serve", prog="physdiff serve diffusion")
    add_listening(serve, "diffusion")
    serve.add_argument(
        "--model", type=Path, metavar="FILE", help="weights from `physdiff train denoiser`, or an MDM checkpoint"
    )
    serve.add_argument("--examples", type=Path, metavar="TABLE", help="a captions table of your own moves, to add")
    add_hardware(serve)
    serve.set_defaults(run=_serve)

    train = commands.add_parser("train", prog="physdiff train denoiser")
    add_options(train)
    for each in serve, train:
        each.add_argument(
            "--text-encoder",
            type=Path,
            default=os.environ.get("PHYSDIFF_TEXT_ENCODER"),
            metavar="DIR",
            help="a folder that holds the model's text encoder; by default it is downloaded once",
        )
    return command.run(parser)


if __name__ == "__main__":
    sys.exit(main())
