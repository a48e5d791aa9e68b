"""Whether to use the GPU. It imports no GPU library unless the answer may be yes."""

from importlib.util import find_spec

from physdiff import training

# An estimate of where the GPU starts to win: it takes about as long to step a thousand worlds as to step one.
_GPU_WORLDS_PER_THREAD = 128
_OLDEST_PHYSX_GPU = 70
_OLDEST_CUDA_13_GPU = 75  # compute capability 7.5; the gpu extra compiles the controller with CUDA 13


def fewest_gpu_worlds(asked: str, threads: int) -> int:
    """Return the size of the smallest batch that goes to the GPU, when the device `asked` is "auto" or "cuda"."""
    return 1 if asked == "cuda" else _GPU_WORLDS_PER_THREAD * threads


def why_not_gpu(asked: str, worlds: int, threads: int, engine: str = "auto") -> str | None:
    """Return why this many worlds stay on the CPU, or None."""
    if asked == "cpu":
        return "as asked"
    if engine == "mujoco":
        return "MuJoCo runs on the CPU"
    if worlds < fewest_gpu_worlds(asked, threads):
        return f"{worlds} worlds at once are too few for a GPU"
    if engine == "physx":
        return _why_not_physx_gpu()
    if not all(map(find_spec, ("torch", "mujoco_warp", "numba_cuda"))):
        return "simulating on a GPU needs PhysDiff's [gpu] extra"
    import torch

    if not training.supports_gpu(torch.cuda):
        return "torch finds no CUDA device that it supports"
    from physdiff_physics.engines.warp import wp

    if not wp.is_cuda_available():
        return "Warp finds no CUDA device, or a driver that is too old"
    major, minor = torch.cuda.get_device_capability()
    oldest = max(_OLDEST_CUDA_13_GPU, min(wp.get_cuda_supported_archs(), default=0))
    if 10 * major + minor < oldest:
        return f"the GPU has compute capability {major}.{minor}, and simulating needs {oldest / 10} or more"
    return None


def _why_not_physx_gpu() -> str | None:
    """PhysX itself would fall back to the CPU, with only a warning. The physx extra brings Warp, which can tell."""
    import warp as wp

    wp.config.log_level = wp.LOG_ERROR
    if not wp.is_cuda_available() or wp.get_cuda_device(0).arch < _OLDEST_PHYSX_GPU:
        return f"PhysX finds no CUDA device of compute capability {_OLDEST_PHYSX_GPU / 10} or more"
    return None
