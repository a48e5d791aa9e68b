"""Whether to use the GPU. It imports no GPU library unless the answer may be yes."""

import re
from importlib.util import find_spec

# An estimate of where the GPU starts to win: it takes about as long to step a thousand worlds as to step one.
_GPU_WORLDS_PER_THREAD = 128
_OLDEST_CUDA_13_GPU = 75  # compute capability 7.5; the gpu extra compiles the controller with CUDA 13


def fewest_gpu_worlds(asked: str, threads: int) -> int:
    """Return the size of the smallest batch that goes to the GPU, when the device `asked` is "auto" or "cuda"."""
    return 1 if asked == "cuda" else _GPU_WORLDS_PER_THREAD * threads


def why_not_gpu(asked: str, worlds: int, threads: int) -> str | None:
    """Return why this many worlds stay on the CPU, or None."""
    if asked == "cpu":
        return "as asked"
    if worlds < fewest_gpu_worlds(asked, threads):
        return f"{worlds} worlds at once are too few for a GPU"
    if not all(map(find_spec, ("torch", "mujoco_warp", "numba_cuda"))):
        return "simulating on a GPU needs PhysDiff's [gpu] extra"
    if reason := why_not_torch_gpu():
        return reason
    from physdiff_physics.engines.warp import wp

    if not wp.is_cuda_available():
        return "Warp finds no CUDA device, or a driver that is too old"
    oldest = max(_OLDEST_CUDA_13_GPU, min(wp.get_cuda_supported_archs(), default=0))
    if _capability() < oldest:
        return f"the GPU has compute capability {_capability() / 10}, and simulating needs {oldest / 10} or more"
    return None


def why_not_torch_gpu() -> str | None:
    """Return why the installed torch cannot run on a GPU, or None. It calls one available even with no code for it."""
    import torch

    if not torch.cuda.is_available():
        return "torch finds no CUDA device"
    gpu = _capability()
    builds = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    for kind, number in builds:
        # Machine code (sm) runs on later GPUs of its own generation. PTX (compute) runs on any later GPU.
        same_generation = int(number) // 10 == gpu // 10
        if int(number) <= gpu and (same_generation or kind == "compute"):
            return None
    if not builds:  # it is not built for NVIDIA's GPUs, and numbers them in another way
        return None
    return f"the installed torch has no code for this GPU, of compute capability {gpu / 10}"


def _capability() -> int:
    """Return the GPU's compute capability as CUDA's tools write it: 86 for 8.6."""
    import torch

    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor
