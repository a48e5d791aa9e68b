"""The imitation task: what the policy sees, what its action does, and how it is scored.

Each is a Numba function of one world, on scalars and tuples, that allocates nothing. `kernels` loops them over
worlds on the CPU; written this way, they also compile as CUDA device functions.
"""
