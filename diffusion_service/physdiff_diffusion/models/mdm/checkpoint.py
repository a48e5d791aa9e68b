"""MDM's files: model*.pt, the args.json beside it, and HumanML3D's Mean.npy and Std.npy."""

import json
import pickle
import warnings
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.formats import humanml3d
from physdiff.formats.arrays import read_npy
from physdiff.motion import checks

# For each option that changes what a checkpoint computes, the values that are served. Old files leave some out.
_SUPPORTED: dict[str, tuple[Any, ...]] = {
    "dataset": ("humanml", "humanact12", "uestc"),
    "arch": ("trans_enc", "trans_dec"),
    "noise_schedule": ("cosine",),
    "emb_policy": ("add",),
    "context_len": (0,),
    "pred_len": (0,),
    "multi_target_cond": (False,),
}
_RANGES = {
    "layers": (1, 256),
    "latent_dim": (4, 16384),
    "diffusion_steps": (2, 10000),
    "num_frames": (2, 5000),
    "cond_mask_prob": (0, 1),
}
_TEXT_ENCODERS = {"trans_enc": "clip", "trans_dec": "bert"}


@dataclass(frozen=True)
class Args:
    dataset: str = ""
    arch: str = "trans_enc"
    text_encoder_type: str = "clip"
    layers: int = 8
    latent_dim: int = 512
    diffusion_steps: int = 1000
    num_frames: int = 60  # of an action model's clips
    cond_mask_prob: float = 0.1
    unconstrained: bool = False  # trained with no condition at all
    emb_trans_dec: bool = False
    use_ema: bool = False

    @property
    def takes_text(self) -> bool:
        return self.dataset == "humanml" and not self.unconstrained


def read_args(checkpoint: Path) -> Args:
    path = checkpoint.with_name("args.json")
    if not checkpoint.is_file():
        raise InvalidInputError(f"{checkpoint}: no such file")
    if not path.is_file():
        raise InvalidInputError(
            f"{path}: is missing; an MDM checkpoint needs the one that was saved with it "
            "(PhysDiff's own weights are .safetensors)"
        )
    try:
        given = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInputError(f"{path}: is not a JSON object ({error})") from None

    def require(name: str, value: Any, allowed: tuple[Any, ...], when: str = "") -> None:
        if value not in allowed:
            choices = " or ".join(map(json.dumps, allowed))
            raise InvalidInputError(f"{path}: {name} {json.dumps(value)} is unsupported{when}; it must be {choices}")

    if given.get("cond_mode") == "no_cond":  # as the earliest checkpoints say it
        given["unconstrained"] = True
    args = Args(**{field.name: given[field.name] for field in fields(Args) if field.name in given})
    for field in fields(Args):
        if not isinstance(getattr(args, field.name), (int, float) if field.type is float else type(field.default)):
            raise InvalidInputError(f"{path}: {field.name} must be like {json.dumps(field.default)}")
    for name, allowed in _SUPPORTED.items():
        require(name, given.get(name, getattr(args, name, allowed[0])), allowed)
    if args.takes_text:
        require("text_encoder_type", args.text_encoder_type, (_TEXT_ENCODERS[args.arch],), f" with {args.arch}")
    else:
        require("arch", args.arch, ("trans_enc",), " without text")
    if args.arch == "trans_dec":
        require("emb_trans_dec", args.emb_trans_dec, (False,))
    for name, (low, high) in _RANGES.items():
        limits.within(f"{path}: {name}", getattr(args, name), low, high)
    return args


def read_tensors(path: Path) -> dict[str, Any]:
    """What a file from `torch.save` holds. Nothing in it is run."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of unusual pickles, before they are refused
            return dict(torch.load(path, "cpu", weights_only=True))
    except pickle.UnpicklingError:
        raise InvalidInputError(f"{path}: is not a file of plain tensors, and pickled code is never run") from None
    except Exception as error:  # torch has no one error for a damaged file
        raise InvalidInputError(f"{path}: is damaged, or is not a checkpoint ({type(error).__name__})") from None


def read_state(checkpoint: Path, args: Args) -> dict[str, torch.Tensor]:
    saved = read_tensors(checkpoint)
    state = saved.get("model_avg" if args.use_ema and "model_avg" in saved else "model", saved)
    if not isinstance(state, dict) or "input_process.poseEmbedding.weight" not in state:
        raise InvalidInputError(f"{checkpoint}: is not an MDM model; give a model*.pt, not an opt*.pt")
    return {name: value for name, value in state.items() if not name.endswith(".pe") and "clip_model." not in name}


def read_statistics(checkpoint: Path) -> tuple[np.ndarray, np.ndarray]:
    """HumanML3D's mean and deviation: beside the checkpoint, or where MDM keeps them for save/RUN/model.pt."""
    beside = checkpoint.absolute().parent
    folders = beside, beside.parent.parent / "dataset" / "HumanML3D"

    def read(name: str) -> np.ndarray:
        path = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if path is None:
            raise InvalidInputError(
                f"{beside / name}: is missing; copy HumanML3D's Mean.npy and Std.npy there "
                "(not MDM's t2m_mean.npy and t2m_std.npy, which are its evaluator's)"
            )
        try:
            values = checks.finite("its array", np.asarray(read_npy(path.read_bytes())), (humanml3d.COLUMNS,))
            if name == "Std.npy" and values.min() <= 0:
                raise InvalidInputError("a deviation must be above 0")
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}: {error}") from None
        return values

    return read("Mean.npy"), read("Std.npy")
