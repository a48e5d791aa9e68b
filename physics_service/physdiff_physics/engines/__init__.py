"""The simulators. `interface` says what one must do; `mujoco`, `warp` and `physx` do it, with `model`'s body."""
