"""What the speed benchmarks share: a clock, and stand-ins for MDM, whose trained weights cannot be fetched."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from physdiff.formats import humanml3d
from physdiff.motion.clip import Motion
from physdiff_diffusion.models import interface

PROMPTS = ("a person walks forward", "a person runs", "a person is boxing", "a person jumps", "a person dances")
TINY_CLIP = Path(__file__).parents[2] / "tests" / "stored" / "clip"  # a prompt is encoded once, so its size is moot
_WIDTH, _CLIP_WIDTH, _FRAMES = 512, 16, 196
_seeds = itertools.count()


def fresh() -> tuple[str, int]:
    """A prompt and a seed. No two calls are the same."""
    seed = next(_seeds)
    return PROMPTS[seed % len(PROMPTS)], seed


def timed(work: Callable[[], object], repeats: int) -> float:
    """The median, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def physdiff(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "physdiff_client", *map(str, arguments)], check=True, capture_output=True)


def _transformer() -> nn.TransformerEncoder:
    layer = nn.TransformerEncoderLayer(_WIDTH, 4, 1024, activation="gelu")
    return nn.TransformerEncoder(layer, 8, enable_nested_tensor=False).eval()


@torch.inference_mode()
def baseline(device: str = "cpu") -> float:
    """MDM's sampling, with no physics: 100 passes (50 guided steps) of a stock fp32 transformer over 197 tokens."""
    network, tokens = _transformer().to(device), torch.randn(_FRAMES + 1, 1, _WIDTH, device=device)
    network(tokens)
    return timed(lambda: [network(tokens) for _ in range(100)][-1].cpu(), 3)


@torch.no_grad()
def write_mdm_checkpoint(folder: Path, motion: Motion) -> Path:
    """A text model of MDM's full size. Its weights are random, but for a last layer fitted to draw `motion`.

    So a pass costs what MDM's does, and physics has a real motion to follow.
    """
    torch.manual_seed(0)
    rows = humanml3d.from_joints(motion.resample(humanml3d.FPS, _FRAMES + 1).joints)
    np.save(folder / "Mean.npy", mean := rows.mean(axis=0))
    np.save(folder / "Std.npy", deviation := rows.std(axis=0) + 0.01)
    (folder / "args.json").write_text(json.dumps({"dataset": "humanml"}))
    parts = {
        "input_process.poseEmbedding": nn.Linear(humanml3d.COLUMNS, _WIDTH),
        "embed_timestep.time_embed": nn.Sequential(nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH)),
        "embed_text": nn.Linear(_CLIP_WIDTH, _WIDTH),
        "seqTransEncoder": _transformer(),
        "output_process.poseFinal": nn.Linear(_WIDTH, humanml3d.COLUMNS),
    }
    state = {f"{name}.{key}": value for name, part in parts.items() for key, value in part.state_dict().items()}
    state["input_process.poseEmbedding.weight"] *= 1e-3  # it tells the frames apart by their positions alone
    torch.save(state, path := folder / "model000000001.pt")

    network = interface.load(path, TINY_CLIP, "cpu").network
    network.frames_out = nn.Identity()
    x, words = torch.zeros(1, _FRAMES, humanml3d.COLUMNS), torch.zeros(1, 1, _CLIP_WIDTH)
    hidden = network(x, torch.tensor([_FRAMES]), torch.tensor([0]), words, torch.tensor([[False]]))[0].double()
    centred, wanted = hidden - hidden.mean(dim=0), torch.tensor((rows - mean) / deviation).double()
    weight = torch.linalg.solve(centred.T @ centred + 0.3 * torch.eye(_WIDTH), centred.T @ wanted).T
    state["output_process.poseFinal.weight"] = weight.float()
    state["output_process.poseFinal.bias"] = -(weight @ hidden.mean(dim=0)).float()
    torch.save(state, path)
    return path
