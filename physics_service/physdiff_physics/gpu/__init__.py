"""The MuJoCo Warp engine. Only this subpackage needs the `gpu` extra, and only `kernels` needs numba-cuda."""
