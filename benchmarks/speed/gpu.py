"""The check of a machine with an NVIDIA GPU: generating 9.8 s motions, both trainers, and the Warp engine."""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open

from benchmarks.speed import gpu_physics
from benchmarks.speed.stand_ins import TINY_CLIP, baseline, fresh, physdiff, timed, write_mdm_checkpoint
from physdiff import training
from physdiff_client import Motion, PhysDiffClient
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


def denoiser_training(walk: Motion, folder: Path, device: str, minutes: float) -> None:
    """A short run of the real command, on one clip."""
    walk.save(folder / "walk.npz")
    (folder / "captions.csv").write_text("file,caption\nwalk.npz,a person walks\n")
    table, out = f"--captions={folder / 'captions.csv'}", f"--out={folder}"
    physdiff("train", "denoiser", table, out, "--from-scratch", f"--minutes={minutes}", f"--device={device}")
    with safe_open(folder / "denoiser.safetensors", "numpy") as file:
        facts = json.loads(file.metadata()["facts"])
    print(f"\nThe denoiser's trainer took {facts['steps'] / facts['elapsed_s']:.1f} steps a second.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu only tries the benchmark out")
    parser.add_argument("--text-encoder", type=Path)
    parser.add_argument("--corpus", type=Path, help="whose unseen clips both engines project; default: one walk")
    options, began = parser.parse_args(), time.perf_counter()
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
        denoiser_training(walk, Path(folder), device, minutes=0.3 if device == "cuda" else 0.01)

    if device == "cuda":
        gpu_physics.report(folder=options.corpus)
    else:
        gpu_physics.report("cpu", worlds=(16,), batches=(1, 8), repeats=1)
    print(f"\nThe check took {(time.perf_counter() - began) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
