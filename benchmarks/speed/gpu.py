"""The figures of a machine with an NVIDIA GPU, for a 9.8 s motion."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed import gpu_physics
from benchmarks.speed.stand_ins import TINY_CLIP, baseline, fresh, timed, write_mdm_checkpoint
from physdiff import training
from physdiff_client import PhysDiffClient
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.models.native.weights_file import SHIPPED


def steps(name: str, model: Path, text_encoder: Path | None, device: str) -> None:
    """One guided step, in this process."""
    fast, exact = (Denoiser(model, text_encoder, device, exact) for exact in (False, True))
    x = np.random.default_rng(0).standard_normal((196, fast.columns), np.float32)
    window = Window(x, len(fast.sigmas) // 2, fast.warm_up_prompt, 2.5)
    rough, true = (each.denoise([window])[0] for each in (fast, exact))
    cells = []
    for count in 1, 8, 64:
        fast.denoise([window] * count)
        cells.append(f"{1000 * timed(partial(fast.denoise, [window] * count), 5):.2f}")
    error = np.linalg.norm(rough - true) / np.linalg.norm(true)
    print(f"| {name} | {' | '.join(cells)} | {str(fast.precision).removeprefix('torch.')} | {error:.2%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu only tries the benchmark out")
    parser.add_argument("--text-encoder", type=Path)
    options = parser.parse_args()
    device = training.pick_device(options.device, training.supports_gpu(torch.cuda))
    print(f"On {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}.\n")

    with PhysDiffClient.local(device=device) as client:

        def generate(count: int, schedule: str | None) -> None:
            prompts, seeds = zip(*(fresh() for _ in range(count)), strict=True)
            client.generate_many(prompts, seconds=9.8, seed=seeds[0], schedule=schedule)

        walk = client.generate(fresh()[0], seconds=9.8, seed=0)
        print(f"| Through the services, s | `none` | Default |\n|---|---|---|\n| Baseline | {baseline(device):.3f} | |")
        for count, repeats in (1, 15), (8, 5), (64, 3):
            client.generate_many([fresh()[0]] * count, seconds=9.8, steps=1, schedule="none")  # captures the graph
            cells = (f"{timed(partial(generate, count, schedule), repeats):.3f}" for schedule in ("none", None))
            print(f"| {count} at once | {' | '.join(cells)} |")

    print("\n| One step, ms | 1 motion | 8 | 64 | Precision | Error against fp32 |" + "\n" + "|---" * 6 + "|")
    steps("Shipped model", SHIPPED, options.text_encoder, device)
    with tempfile.TemporaryDirectory() as folder:
        steps("MDM's size", write_mdm_checkpoint(Path(folder), walk), TINY_CLIP, device)

    print()
    if device == "cuda":
        gpu_physics.report()
    else:
        gpu_physics.report("cpu", worlds=(16,), batches=(1, 8), repeats=1)


if __name__ == "__main__":
    main()
