"""Whether to simulate on the GPU."""

from importlib.util import find_spec

# An estimate of where the GPU starts to win: it takes about as long to step a thousand worlds as to step one.
_WORLDS_PER_THREAD = 128


def fewest_worlds(asked: str, threads: int) -> int:
    """That go to the GPU, given `--device`."""
    return 1 if asked == "cuda" else _WORLDS_PER_THREAD * threads


def why_not_gpu(asked: str, worlds: int, threads: int) -> str | None:
    """None if this many worlds should go to the GPU. It imports nothing unless they might."""
    if asked == "cpu":
        return "as asked"
    if worlds < fewest_worlds(asked, threads):
        return f"{worlds} worlds at once are too few for a GPU"
    if not all(map(find_spec, ("torch", "mujoco_warp", "numba_cuda"))):
        return "simulating on a GPU needs PhysDiff's [gpu] extra"
    import torch

    if not torch.cuda.is_available():
        return "torch finds no CUDA device"
    from physdiff_physics.gpu.engine import wp

    return None if wp.is_cuda_available() else "Warp finds no CUDA device, or a driver that is too old"
